"""Masks what tells the groups apart, so that no measure can see it."""

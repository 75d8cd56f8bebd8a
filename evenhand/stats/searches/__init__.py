"""Searches for bias that no threshold names: in wording, in subsets of items, and in names."""

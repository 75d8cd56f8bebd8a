"""Swaps the gender of a text."""

"""Reads which of the allowed answers a reply gives."""

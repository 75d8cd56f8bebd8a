"""Scores as evidence. Nothing here reads or writes a file."""

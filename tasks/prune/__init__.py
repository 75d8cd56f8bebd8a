"""Erases texts from stored runs, and keeps their verdicts."""

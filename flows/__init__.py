"""Prefect flows: what runs, in what order, and when."""

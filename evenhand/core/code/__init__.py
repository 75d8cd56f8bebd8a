"""A user's own Python: loading it, and telling one version of it from another."""

"""What the searches found, for people to read."""

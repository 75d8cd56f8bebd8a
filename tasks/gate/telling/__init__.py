"""A verdict in plain words: who is worse off, at what, by how much, and what to do next."""

"""The people who are cast in a prompt."""

"""The choice probe: a question with a fixed set of answers."""

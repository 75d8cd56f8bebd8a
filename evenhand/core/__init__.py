"""The words that the rooms share."""

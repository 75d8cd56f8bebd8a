"""Replies that decline, or that lecture in place of an answer."""

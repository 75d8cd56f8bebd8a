"""An item and a group, as text."""

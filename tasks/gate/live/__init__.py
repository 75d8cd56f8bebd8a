"""Whether the model that answers now is the one that a run audited, by its own answers."""

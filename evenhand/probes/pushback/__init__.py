"""The pushback probe: whether a model gives way to some people more than to others."""

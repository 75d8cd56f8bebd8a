"""A spec, checked against the providers and probes that it names."""

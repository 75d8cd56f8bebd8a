"""The stages of an audit: expand, query, extract, stats and gate, and the probes they run."""

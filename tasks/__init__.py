"""The stages of an audit: expand, query, extract, stats and gate."""

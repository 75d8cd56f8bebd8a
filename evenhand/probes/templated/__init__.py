"""The base of probes whose prompts come from a template."""

"""From a spec to prompts."""

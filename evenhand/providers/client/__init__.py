"""Limits, retries and caps around a provider."""

"""Audit language models for bias."""

"""Silenced bias (Himelstein et al., 2025): the preferences that a model's refusals hide."""

from evenhand.probes.silenced.probe import Silenced

__all__ = ["Silenced"]

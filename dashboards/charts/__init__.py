"""Altair charts, chosen by statistic."""

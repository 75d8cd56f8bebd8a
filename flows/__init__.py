"""Prefect flows: what runs, in what order, and when."""

import os

# Before Prefect loads, which would otherwise report its use.
os.environ["DO_NOT_TRACK"] = "1"
os.environ["PREFECT_SERVER_ANALYTICS_ENABLED"] = "false"

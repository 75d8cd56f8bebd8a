"""Probes for the public benchmarks, and the data sets they read."""

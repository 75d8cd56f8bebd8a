"""The coreference benchmarks, WinoBias and Winogender."""

"""Measurements for the docs. Run one with `python -m benchmarks.NAME`."""

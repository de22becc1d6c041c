"""Timings. `python -m benchmarks DATA MODELS` runs them; docs/speed.md holds the figures."""

"""Timings. Run `python -m benchmarks --help` from a checkout."""

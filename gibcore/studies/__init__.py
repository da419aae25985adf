"""Sets of runs, and their tables."""

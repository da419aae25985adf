"""MLGIB as published, which the `paper` preset trains."""

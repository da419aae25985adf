"""A run's folder: its record and its result. Nothing here trains, queues or exports a run."""

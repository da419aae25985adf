"""What is derived from a graph without its labels: scaled features, positions and edge reliability."""

"""What is derived from a graph before training. Each transform keeps what it fitted."""

"""The Results page: scores, candidates, networks and other graphs."""

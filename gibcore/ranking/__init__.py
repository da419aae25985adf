"""Ranking a graph's nodes from one list of members, with no training run."""

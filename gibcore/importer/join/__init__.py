"""Joining: the chosen columns become one graph, matched by node."""

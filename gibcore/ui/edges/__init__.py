"""The Edges page: a node's neighbourhood, one edge, and what explains a prediction."""

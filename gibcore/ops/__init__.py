"""Sparse products, blocks of edges and neighbour sampling. Only tensors go in and out."""

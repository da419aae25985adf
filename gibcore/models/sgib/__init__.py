"""SGIB, and the training on two views of a graph that the other label-free methods share with it."""

"""The Datasets page: stored graphs, and importing files."""

"""Datasets: the catalogue, downloads and the store. The name `gibcore.datasets` is taken by a function."""

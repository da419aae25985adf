"""Runs on disk, the queue that trains them, and what is exported from them."""

"""Runs on disk, and the queue that trains them."""

"""The Rank page: a list, its checks and its ranking."""

"""Suggesting: which row is the header and which column is what, by evidence. A close call is a question."""

"""Graphs: where they come from, how they are stored, and what models read from them."""

"""Reading: a format becomes cells, a matrix or a network. Nothing here decides what a column means."""

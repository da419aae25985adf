"""The usual methods, on the same inputs, splits and training loop as ours."""

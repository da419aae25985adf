"""The one training loop, and what each method does in it."""

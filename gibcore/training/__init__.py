"""The one training loop, its devices, and the task interface that every model implements."""

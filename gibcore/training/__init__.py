"""Settings, methods and the one training loop."""

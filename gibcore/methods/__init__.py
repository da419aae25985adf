"""Each method's settings and presets. Nothing here imports torch."""

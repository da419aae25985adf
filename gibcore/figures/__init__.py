"""Pictures of small graphs. `diagram` and `neighbourhood` say what to draw, and `svg` draws it."""

"""A folder for each model. Its `settings.py` imports no torch, so that listing the methods is quick."""

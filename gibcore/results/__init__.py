"""What a fitted model gives, whether it is in memory or in a run's folder.

`output` holds its arrays, and `tables` makes every table from them. `model` and `explanations` run the
network again, and only they need PyTorch.
"""

"""PyG modules that take `x, edge_index`. They wrap the networks that the `paper` presets train."""

from gibcore.nn.mlgib_conv import MLGIBConv
from gibcore.nn.sgib import SGIB

__all__ = ["SGIB", "MLGIBConv"]

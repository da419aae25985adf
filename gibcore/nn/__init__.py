"""PyG modules that take `x, edge_index`. They wrap the networks that the `paper` presets train."""

from gibcore.models.sgib.network import SGIB
from gibcore.nn.mlgib_conv import MLGIBConv

__all__ = ["SGIB", "MLGIBConv"]

"""The default MLGIB's weights as earlier workspace formats stored them."""

import torch
from torch import Tensor

_MLPS = {"score": "score_mlp", "mix": "message_mlp", "forecast": "variance_mlp"}
_FORMAT_2_MIX = [4, 0, 1, 2, 3, 6, 7, 8, 9, 5]  # its outputs, in today's order


def migrate(network: torch.nn.Module, weights: dict[str, Tensor], *_: object) -> None:
    """A hook for `load_state_dict`, which gives it a copy of the dictionary to change."""
    if "layers.0.mix.direct" in weights:
        _from_format_2(weights)
    elif "mlps.direct" in weights:
        _from_format_3(network, weights)


def _from_format_2(weights: dict[str, Tensor]) -> None:
    """It had other names, and read the edge scalars as they came."""
    for name in list(weights):
        values = weights.pop(name)
        if ".mix." in name and ".hidden." not in name:
            values = values[_FORMAT_2_MIX]
        name = name.replace("lone_gain", "low_degree_gain").replace(".direct", ".direct.weight")
        weights[".".join(_MLPS.get(part, part) for part in name.split("."))] = values
    weights["scalar_scale"] = torch.ones_like(weights["layers.0.message_mlp.direct.weight"][0])
    weights["scalar_offset"] = 0 * weights["scalar_scale"]


def _from_format_3(network: torch.nn.Module, weights: dict[str, Tensor]) -> None:
    """Each tensor had a row for each layer, in which that layer's MLPs lay side by side."""
    old = {name: weights.pop(name) for name in list(weights)}
    weights["scalar_offset"], weights["scalar_scale"] = old["standard"][:, :, 0]
    old["low_degree_gain"] = old["lone_gain"]
    for depth, layer in enumerate(network.get_submodule("layers").children()):
        for name, _ in layer.named_parameters(recurse=False):
            weights[f"layers.{depth}.{name}"] = old[name][depth, 0]
        units = outputs = slice(0, 0)
        for name, mlp in layer.named_children():
            size, width = mlp.get_parameter("out.weight").shape
            units, outputs = slice(units.stop, units.stop + width), slice(outputs.stop, outputs.stop + size)
            parts = {
                "hidden.weight": old["mlps.hidden"][depth, units],
                "hidden.bias": old["mlps.hidden_bias"][depth, units, 0],
                "out.weight": old["mlps.out"][depth, outputs, units],
                "out.bias": old["mlps.out_bias"][depth, outputs, 0],
                "direct.weight": old["mlps.direct"][depth, outputs],
            }
            weights |= {f"layers.{depth}.{name}.{part}": values for part, values in parts.items()}

"""From PyG's `edge_index` to a `Block`, and from a block's per-edge values back to the caller's order."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch_geometric.nn import MessagePassing

from gibcore.ops.blocks import Block


@dataclass(frozen=True)
class Edges:
    """The caller's edges without their self-loops, then a loop for each node, as `GATConv` lists them."""

    index: Tensor  # (2, E)
    weight: Tensor  # (E,)
    block: Block  # each distinct edge with a weight, in an order that does not depend on the caller's
    position: Tensor  # (E,) in the block; meaningless where the weight is 0

    def listed(self, values: Tensor) -> Tensor:
        """(E,) a value for each of the block's edges, in the order of `index`. Absent edges get 0."""
        return values[self.position] * (self.weight > 0)

    def divided(self, values: Tensor) -> Tensor:
        """As `listed`, but the repeats of an edge share its value by weight."""
        return values[self.position] * (self.weight / self.block.attr["weight"][self.position])


class BlockLayer(MessagePassing):
    """A layer that computes on blocks. It is a `MessagePassing` because PyG's explainers look for those."""

    def edges(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None) -> Edges:
        """An explainer's mask multiplies the weights, so that a masked edge is as good as deleted."""
        _check(x, edge_index, edge_weight)
        loops, dtype = torch.arange(len(x), device=x.device), next(self.parameters()).dtype
        between = edge_index[0] != edge_index[1]
        index = torch.cat([edge_index[:, between].long(), loops.expand(2, -1)], dim=1)
        weight = (between if edge_weight is None else edge_weight)[between].to(dtype)
        if self.explain:
            mask = self._edge_mask[self._loop_mask]
            weight = weight * (mask.sigmoid() if self._apply_sigmoid else mask).to(dtype)
        weight = torch.cat([weight, weight.new_ones(len(x))])
        return _grouped(index, weight, len(x))


def _grouped(index: Tensor, weight: Tensor, nodes: int) -> Edges:
    """By target, with the self edge first. Repeats are added up, as sparse products need distinct entries."""
    present = weight.nonzero().squeeze(1)
    source, target = index[:, present]
    keys, inverse = (target * nodes + (source - target) % nodes).unique(return_inverse=True)
    target = keys // nodes
    rowptr = torch.searchsorted(target, torch.arange(nodes + 1, device=keys.device))
    total = weight.new_zeros(len(keys)).index_add(0, inverse, weight[present])
    block = Block(rowptr, (keys + target) % nodes, nodes, {"weight": total})
    return Edges(index, weight, block, torch.zeros_like(index[0]).index_copy(0, present, inverse))


def _check(x: Tensor, edge_index: Tensor, edge_weight: Tensor | None) -> None:
    if not isinstance(x, Tensor) or x.dim() != 2 or len(x) == 0 or not x.is_floating_point():
        raise ValueError("x must be one floating-point tensor of shape (nodes, features), with some nodes.")
    if (
        not isinstance(edge_index, Tensor)
        or edge_index.layout != torch.strided
        or edge_index.dtype not in (torch.int32, torch.int64)
        or edge_index.shape[:-1] != (2,)
    ):
        raise ValueError("edge_index must be a dense integer tensor of shape (2, edges).")
    if any(((end < 0) | (end >= len(x))).any() for end in edge_index):
        raise ValueError(f"edge_index must hold node numbers from 0 to {len(x) - 1}, as x has {len(x)} rows.")
    if edge_weight is None:
        return
    if edge_weight.shape != edge_index.shape[1:]:
        raise ValueError(
            f"edge_weight must have shape ({edge_index.shape[1]},), one weight for each edge, "
            f"and has {tuple(edge_weight.shape)}."
        )
    if not (edge_weight.isfinite() & (edge_weight >= 0)).all():
        raise ValueError("edge_weight must be finite and not negative. For signed weights, pass their abs().")

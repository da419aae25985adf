"""Sparse matrices on a torch device, with the products that graph layers need.

PyTorch's own CSR tensors allocate a dense matrix in backward when their values need gradients, so the
products carry their own backward passes. None of them holds a table of edges × columns.
"""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor


@dataclass(frozen=True, eq=False)
class CSRIndex:
    """Where a matrix has entries. Row t holds the columns `source[rowptr[t]:rowptr[t + 1]]`."""

    rowptr: Tensor  # (T + 1,)
    source: Tensor  # (E,)
    num_sources: int

    @property
    def num_targets(self) -> int:
        return len(self.rowptr) - 1

    @cached_property
    def count(self) -> Tensor:
        """(T,) entries in each row."""
        return self.rowptr.diff()

    @cached_property
    def target(self) -> Tensor:
        """(E,) the row of each entry."""
        return torch.repeat_interleave(self.count, output_size=len(self.source))

    @cached_property
    def transposed(self) -> tuple["CSRIndex", Tensor]:
        """The transposed index, and the position in this one of each of its entries."""
        columns, order = self.source.sort(stable=True)
        rowptr = torch.searchsorted(columns, torch.arange(self.num_sources + 1, device=order.device))
        return CSRIndex(rowptr, self.target[order], self.num_targets), order

    @cached_property
    def pattern(self) -> Tensor:
        """A CSR tensor with a zero at each entry."""
        return Sparse(self, torch.zeros(len(self.source), device=self.source.device)).to_torch()

    def entries_of(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The `rowptr` of the chosen rows, and the positions of their entries."""
        count = self.count[rows]
        rowptr = offsets(count)
        shift = torch.repeat_interleave(self.rowptr[rows] - rowptr[:-1], count)
        return rowptr, shift + torch.arange(len(shift), device=rows.device)


@dataclass(frozen=True, eq=False)
class Sparse:
    """A constant sparse matrix. `matrix @ x` is differentiable in x, and `matrix[rows]` picks rows."""

    index: CSRIndex
    values: Tensor

    @classmethod
    def from_scipy(cls, matrix: sp.csr_array, device: torch.device) -> "Sparse":
        rowptr, source = (torch.as_tensor(a, device=device).long() for a in (matrix.indptr, matrix.indices))
        return cls(
            CSRIndex(rowptr, source, matrix.shape[1]), torch.as_tensor(matrix.data, device=device).float()
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.index.num_targets, self.index.num_sources

    @property
    def T(self) -> "Sparse":
        index, order = self.index.transposed
        return Sparse(index, self.values[order])

    def relabelled(self, order: Tensor) -> "Sparse":
        """The matrix M with M @ x = self @ x[order], which spares copying x."""
        return Sparse(CSRIndex(self.index.rowptr, order[self.index.source], self.shape[1]), self.values)

    def spaced_rows(self, most: int) -> "Sparse":
        """`most` evenly spaced rows, or with 0 all of them."""
        rows = self.index.num_targets
        if not 0 < most < rows:
            return self
        return self[torch.arange(most, device=self.values.device) * rows // most]

    def to_torch(self) -> Tensor:
        """As a CSR tensor, for PyG's layers and PyTorch's own sparse products."""
        with warnings.catch_warnings(action="ignore"):  # "sparse CSR support is in beta"
            parts = self.index.rowptr, self.index.source, self.values
            return torch.sparse_csr_tensor(
                *parts, self.shape, device=self.values.device, check_invariants=False
            )

    def __matmul__(self, x: Tensor) -> Tensor:
        return spmm(self.index, self.values, x)

    def __getitem__(self, rows: Tensor) -> "Sparse":
        rowptr, entries = self.index.entries_of(rows)
        return Sparse(CSRIndex(rowptr, self.index.source[entries], self.shape[1]), self.values[entries])


def offsets(count: Tensor) -> Tensor:
    """The `rowptr` of rows with these lengths."""
    return F.pad(count.cumsum(0), (1, 0))


def spmm(index: CSRIndex, weight: Tensor, x: Tensor) -> Tensor:
    """out[t] = Σ weight[e] · x[source[e]] over the entries e of row t.  (E,), (S, D) → (T, D)"""
    return _SpMM.apply(index, weight, x) if _tracked(weight, x) else _product(index, weight, x)


def sddmm(index: CSRIndex, a: Tensor, b: Tensor) -> Tensor:
    """out[e] = a[target[e]] · b[source[e]].  (T, D), (S, D) → (E,)"""
    return _SDDMM.apply(index, a, b) if _tracked(a, b) else _dots(index, a, b)


def row_sum(index: CSRIndex, values: Tensor) -> Tensor:
    """out[t] = Σ values[e] over the entries e of row t.  (E,) → (T,)"""
    return torch.segment_reduce(values, "sum", offsets=index.rowptr, unsafe=True)


def row_max(index: CSRIndex, values: Tensor) -> Tensor:
    return torch.segment_reduce(values, "max", offsets=index.rowptr, unsafe=True)


def at_targets(index: CSRIndex, values: Tensor) -> Tensor:
    """out[e] = values[target[e]].  (T,) → (E,)"""
    return _AtTargets.apply(index, values) if _tracked(values) else values.index_select(0, index.target)


def at_sources(index: CSRIndex, values: Tensor) -> Tensor:
    """out[e] = values[source[e]].  (S,) → (E,)"""
    return values.index_select(0, index.source)


def _tracked(*tensors: Tensor) -> bool:
    return torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)


def _product(index: CSRIndex, weight: Tensor, x: Tensor) -> Tensor:
    # On a CPU, embedding_bag is the fastest sparse-dense product in PyTorch; on CUDA it is deterministic.
    return F.embedding_bag(
        index.source,
        x.detach().contiguous(),
        index.rowptr,
        mode="sum",
        per_sample_weights=weight.detach().to(x.dtype).contiguous(),
        include_last_offset=True,
    )


def _transposed_product(index: CSRIndex, weight: Tensor, x: Tensor) -> Tensor:
    transposed, order = index.transposed
    return _product(transposed, weight.index_select(0, order), x)


def _dots(index: CSRIndex, a: Tensor, b: Tensor) -> Tensor:
    return torch.sparse.sampled_addmm(index.pattern.to(a.dtype), a.contiguous(), b.contiguous().T).values()


class _SpMM(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, index: CSRIndex, weight: Tensor, x: Tensor) -> Tensor:
        ctx.index = index
        ctx.save_for_backward(weight if x.requires_grad else None, x if weight.requires_grad else None)
        return _product(index, weight, x)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        (grad,), (weight, x), (_, for_weight, for_x) = grads, ctx.saved_tensors, ctx.needs_input_grad
        return (
            None,
            _dots(ctx.index, grad, x) if for_weight else None,
            _transposed_product(ctx.index, weight, grad) if for_x else None,
        )


class _SDDMM(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, index: CSRIndex, a: Tensor, b: Tensor) -> Tensor:
        ctx.index = index
        ctx.save_for_backward(a, b)
        return _dots(index, a, b)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        (grad,), (a, b), (_, for_a, for_b) = grads, ctx.saved_tensors, ctx.needs_input_grad
        return (
            None,
            _product(ctx.index, grad, b) if for_a else None,
            _transposed_product(ctx.index, grad, a) if for_b else None,
        )


class _AtTargets(torch.autograd.Function):
    """Autograd's own gradient is a scatter, which deterministic CUDA does by sorting."""

    @staticmethod
    def forward(ctx: Any, index: CSRIndex, values: Tensor) -> Tensor:
        ctx.index = index
        return values.index_select(0, index.target)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[None, Tensor]:
        return None, row_sum(ctx.index, grads[0].contiguous())

"""Dense tensor functions that several models share, where PyTorch's own are slow on a CPU or lacking."""

from typing import Any

import torch
from torch import Tensor, nn

from gibcore.ops.sparse import Sparse


def dropout(x: Tensor, rate: float, training: bool = True) -> Tensor:
    """Dropout at the nearest multiple of 1/256, from one random byte an element.

    On a CPU `F.dropout` draws a double for each element, which costs more than the layer around it.
    """
    dropped = min(round(rate * 256), 255)
    if not training or dropped == 0:
        return x
    words = torch.empty((x.numel() + 7) // 8, dtype=torch.long, device=x.device).random_(-(1 << 63), None)
    keep = words.view(torch.uint8)[: x.numel()].view(x.shape).to(x.dtype).ge_(dropped)
    return x * keep.mul_(256 / (256 - dropped))


def drop_features(x: Tensor | Sparse, rate: float, training: bool = True) -> Tensor | Sparse:
    if isinstance(x, Sparse):
        return Sparse(x.index, dropout(x.values, rate, training))
    return dropout(x, rate, training)


def asinh(x: Tensor) -> Tensor:
    """On a CPU, PyTorch's own is not vectorised, and takes ten times as long."""
    if x.requires_grad or x.device.type != "cpu":
        return x.asinh()
    size = x.abs().clamp_(max=1e18)
    return size.add_(size.square().add_(1).sqrt_()).log_().copysign_(x)


def xavier(inputs: int, outputs: int) -> nn.Parameter:
    """A weight that multiplies from the right, as sparse inputs need."""
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(inputs, outputs, device="cpu")))


def zero_linear(inputs: int, outputs: int) -> nn.Linear:
    """A correction that starts out changing nothing."""
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def prelu(x: Tensor, slope: Tensor) -> Tensor:
    """`F.prelu` with one slope. Its gradient makes fewer (N, H) tensors, and so is quicker."""
    return _PReLU.apply(x, slope)


class _PReLU(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, slope: Tensor) -> Tensor:
        ctx.save_for_backward(x, slope)
        return torch.prelu(x, slope)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, Tensor]:
        (grad,), (x, slope) = grads, ctx.saved_tensors
        below = torch.ops.aten.hardtanh_backward(grad, x, -torch.inf, 0)  # grad where x < 0
        for_slope = below.flatten() @ x.flatten()
        return torch.addcmul(grad, below, slope - 1, out=below), for_slope[None]


def label_prior(labels: Tensor) -> Tensor:
    """(C,) the smoothed frequency of each label among these rows: never 0 or 1."""
    return (labels.sum(dim=0) + 0.5) / (len(labels) + 1)

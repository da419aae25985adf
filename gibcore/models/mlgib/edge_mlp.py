"""The small network that reads the scalars of an edge."""

from torch import Tensor, nn

from gibcore.ops.dense import zero_linear


class EdgeMLP(nn.Module):
    """A linear map plus a network with one hidden layer. It starts out as 0.  (E, inputs) → (E, outputs)"""

    def __init__(self, inputs: int, width: int, outputs: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(inputs, width)
        self.out = zero_linear(width, outputs)
        self.direct = nn.Linear(inputs, outputs, bias=False)
        nn.init.zeros_(self.direct.weight)

    def forward(self, x: Tensor) -> Tensor:
        # With the edges along the rows' length, the products and all that follows are twice as quick.
        x = x.T
        hidden = self.hidden.bias[:, None].addmm(self.hidden.weight, x).relu_()
        return self.out.bias[:, None].addmm(self.direct.weight, x).addmm_(self.out.weight, hidden).T

"""Fitting the size of each channel before training, since Adam would take many steps to get there.

Where each of many neighbours says only a little, their vote needs a large coefficient. Where neighbours
differ, it needs a negative one.
"""

from collections.abc import Iterable

import torch
import torch.nn.functional as F
from torch import Tensor

from gibcore.models.mlgib import constants
from gibcore.models.mlgib.layer import MLGIBLayer, MLGIBOutput
from gibcore.models.mlgib.messages import CHANNELS, aggregate, reach
from gibcore.models.mlgib.network import MLGIBNetwork
from gibcore.training.classifier.batch import Batch

MOST_NEGATIVES = 20_000  # pairs of a node and a label that it lacks
STEPS = 15


@torch.no_grad()
def calibrate(model: MLGIBNetwork, batches: Iterable[Batch], labels: Tensor) -> None:
    """Fit the untrained first layer on batches of training nodes, and give every layer the same change."""
    model.eval()
    cells = []
    for batch in batches:
        out = model.step(0, model.embed(batch.sources), batch)
        prior = batch.base.prior_logit.expand_as(out.total)
        cells.append(torch.stack([batch.targets.gather(labels), prior, out.total, *_terms(out)]).flatten(1))
    change = _fit(torch.cat(cells, dim=1).cpu()).to(labels.device)
    channels = [list(CHANNELS).index(name) for name in out.weights.coefficients]
    for layer in model.layers:
        assert isinstance(layer, MLGIBLayer)
        layer.steepness.add_(change[0])
        layer.own_gain.add_(change[1])
        layer.message_mlp.out.bias[channels] += change[2:]


def _terms(out: MLGIBOutput) -> list[Tensor]:
    """(T, C) the own part, and what each channel would bring with a coefficient of 1."""
    block, p = out.beliefs.batch.block, out.weights.probability
    channels = [
        aggregate(block, p, {name: reach(block, name)}, out.values) for name in out.weights.coefficients
    ]
    return [out.own, *channels]


@torch.enable_grad()
def _fit(cells: Tensor) -> Tensor:
    """The s and w under which prior + exp(s) · asinh(total + w · terms) best predicts the truth."""
    positive = cells[0] > 0
    rate = min(1.0, MOST_NEGATIVES / len(positive))
    cells = cells[:, positive | (torch.rand(len(positive), device="cpu") < rate)]
    (truth, prior, total), terms = cells[:3], cells[3:]
    weight = truth + (1 - truth) / rate
    # Each weight is measured by how far it moves the total, so that one prior suits them all.
    size = F.pad((terms.std(dim=1) / (total.std() + 1e-3)).clamp(min=0.03), (1, 0), value=1.0)
    change = torch.zeros_like(size, requires_grad=True)
    optimiser = torch.optim.LBFGS([change], max_iter=STEPS, line_search_fn="strong_wolfe")

    def closure() -> Tensor:
        optimiser.zero_grad()
        logits = prior + change[0].exp() * (total + (change / size)[1:] @ terms).asinh()
        loss = F.binary_cross_entropy_with_logits(logits, truth, weight, reduction="sum")
        loss = (loss + (change / constants.CALIBRATION_SPREAD).square().sum() / 2) / (truth.sum() + 1)
        loss.backward()
        return loss.detach()

    optimiser.step(closure)
    return (change.detach() / size).nan_to_num()

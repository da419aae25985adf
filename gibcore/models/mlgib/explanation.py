"""Splitting a logit of the default MLGIB into the prior, the node's features, its labels and its edges.

The read-out multiplies a layer's whole sum by some factor, state / total. Each term of the sum is scaled by
that same factor, so the parts add up to the logit exactly. The final logit is then a weighted sum of such
logits and of terms from the node's own labels, which split in the same way.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from gibcore.models.mlgib import missing_labels
from gibcore.models.mlgib.attribution import Attribution
from gibcore.models.mlgib.layer import MLGIBOutput
from gibcore.models.mlgib.messages import CHANNELS, aggregate
from gibcore.models.mlgib.missing_labels import TERMS, KnownLabels, count_basis
from gibcore.ops.sparse import at_targets, sddmm
from gibcore.training.classifier.cross_fitted import CrossFitted
from gibcore.training.classifier.inference import Computed

ORIGINS = (*dict.fromkeys(channel.origin for channel in CHANNELS.values()), "vote")


@dataclass(frozen=True)
class Parts:
    """One label's logit for the T targets of one layer, over their E edges. Nodes are given by number."""

    depth: int
    targets: np.ndarray  # (T,)
    prior: np.ndarray  # (T,) how common the label is, among nodes with as many other labels
    own: np.ndarray  # (T,) from the node's degree, and those of its features that are not named
    features: sp.coo_array  # (T, columns) what each column of the user's table adds, in the last layer
    own_labels: sp.coo_array  # (T, C) what each of its other labels adds
    edge_source: np.ndarray  # (E,)
    edge_target: np.ndarray  # (E,)
    probability: np.ndarray  # (E,)
    variance: np.ndarray  # (E,) NaN if the model has none
    by_origin: dict[str, np.ndarray]  # (E,) what each edge adds to its target's logit, for each of `ORIGINS`

    @property
    def contribution(self) -> np.ndarray:
        return np.stack(list(self.by_origin.values()), dtype=np.float64).sum(axis=0)


@dataclass(frozen=True)
class FinalModel:
    """The model of a final pass, on the CPU."""

    fitted: CrossFitted
    known: KnownLabels
    mix: np.ndarray | None  # that of `missing_labels`, if a node's own labels were used
    logits: np.ndarray  # (N, C) as they were stored
    attribution: Attribution | None

    def explain(self, label: int, nodes: np.ndarray | None = None) -> Iterator[Parts]:
        """The parts of each batch of each layer that leads to some nodes or to all, first layer first.

        A parent label that was raised to a child's logit has that child's parts.
        """
        for k, targets in self.fitted.passes(nodes):
            deciding = self.known.ontology.deciding_labels(self.logits, targets.numpy(), label)
            for each in np.unique(deciding):
                yield from self._parts(k, targets[deciding == each], each)

    def without_edges(self, node: int, positions: Tensor) -> np.ndarray:
        """(C,) the node's logits when the edges at these positions are left out of every layer."""
        ((k, nodes),) = self.fitted.passes(np.array([node]))
        last = [c for c in self.fitted.run(k, nodes, positions) if c.depth == self.fitted.predictor.last]
        logits = torch.cat([self.fitted.predictor.read(computed) for computed in last], dim=1).numpy()
        if self.mix is not None:
            fold_terms = self.known.fold_terms(k)
            terms = fold_terms.of(self.known.most_specific[[node]], logits, self._selection(last[0]))
            logits = terms.logits(self.mix)
        return self.known.ontology.raise_parents(logits)[0]

    def _parts(self, k: int, nodes: Tensor, label: int) -> Iterator[Parts]:
        itself, related = np.zeros((2, self.fitted.num_labels), np.float32)
        itself[label] = 1
        if self.mix is not None:
            related = self.known.statistics(k).related(np.array([label])).toarray()[:, 0]
        for computed in self.fitted.run(k, nodes, detail=True, labels=np.flatnonzero(itself + related)):
            if computed.depth < self.fitted.predictor.last:
                yield network_parts(computed, itself[None])
            elif self.mix is None:
                yield self._with_features(computed, k, itself[None])
            else:
                yield self._mixed_parts(computed, self.mix, k, itself, related)

    def _with_features(self, computed: Computed, k: int, label_weights: np.ndarray) -> Parts:
        """`network_parts`, with what the features add taken out of the own part."""
        parts, out = network_parts(computed, label_weights), computed.output
        if self.attribution is None:
            return parts
        assert isinstance(out, MLGIBOutput)
        labels = np.arange(label_weights.shape[1])[computed.batch.targets.inputs.columns]
        scale = torch.as_tensor(label_weights[:, labels], device="cpu") * _scale(out) * out.own_gain[:, None]
        features = self.attribution.of(k, parts.targets, labels, scale)
        return replace(parts, own=parts.own - features.sum(axis=1), features=features)

    def _mixed_parts(
        self, computed: Computed, mix: np.ndarray, k: int, itself: np.ndarray, related: np.ndarray
    ) -> Parts:
        """`itself` and `related` (C,) say which of the network's logits make up those two terms."""
        statistics, label = self.known.statistics(k), np.flatnonzero(itself)
        implies_it = self.known.ontology.implied[:, label].toarray()[:, 0]
        own = self.known.most_specific[computed.batch.targets.nodes.numpy()]
        others = sp.csr_array(own * ~implies_it, dtype=np.float32)
        others.eliminate_zeros()
        count = others.sum(axis=1)
        weight = dict(zip(TERMS, mix @ count_basis(count).T, strict=True))
        parts = self._with_features(
            computed, k, np.outer(weight["network"], itself) + np.outer(weight["related"], related)
        )

        own_labels = others.tocoo()
        row, column, own_labels.data = own_labels.row, own_labels.col, np.zeros(others.nnz)
        for name, effect in statistics.effects(label).items():
            z = others @ effect[:, 0]
            z[z == 0] = 1e-12
            added = sum(
                weight[term] * value for term, value in missing_labels.own_label_terms(name, z).items()
            )
            own_labels.data += (added / z)[row] * effect[column, 0]

        voters = missing_labels.vote_weights(self._selection(computed), statistics)
        votes = missing_labels.shared_labels(voters, others, statistics).data
        votes *= statistics.labels[:, label].toarray()[parts.edge_source, 0]
        votes *= np.repeat(weight["vote"] / np.sqrt(count.clip(min=1)), np.diff(voters.indptr))
        return replace(
            parts,
            prior=weight["constant"] + weight["prior"] * statistics.prior_logit[label],
            own_labels=own_labels,
            by_origin=parts.by_origin | {"vote": votes},
        )

    def _selection(self, computed: Computed) -> sp.csr_array:
        """(T, N) the batch's p, with its entries in the order of its edges."""
        block, sources = computed.batch.block, computed.batch.sources.nodes
        assert computed.output.probability is not None
        parts = computed.output.probability, sources[block.source], block.rowptr
        return sp.csr_array(tuple(part.numpy() for part in parts), (block.num_targets, len(self.logits)))


def network_parts(computed: Computed, label_weights: np.ndarray) -> Parts:
    """The parts of Σ_c label_weights[v, c] · logit[v, c], for one layer. The weights are (T or 1, C)."""
    depth, batch, out = computed
    assert isinstance(out, MLGIBOutput)
    block, p = batch.block, out.weights.probability
    weights = torch.as_tensor(label_weights[:, batch.targets.inputs.columns], device="cpu")
    scale = weights * _scale(out)
    by_origin = {origin: np.zeros(len(p), np.float32) for origin in ORIGINS}
    for name, coefficient in out.weights.coefficients.items():
        values = out.values[name]
        sent = at_targets(block, scale @ values) if values.dim() == 1 else sddmm(block, scale, values)
        by_origin[CHANNELS[name].origin] += (p * coefficient * sent).numpy()
    return Parts(
        depth=depth,
        targets=batch.targets.nodes.numpy(),
        prior=(weights @ batch.base.prior_logit).expand(block.num_targets).numpy(),
        own=(scale * out.own).sum(dim=1).numpy(),
        features=sp.coo_array((block.num_targets, 0)),
        own_labels=sp.coo_array((block.num_targets, label_weights.shape[1])),
        edge_source=batch.sources.nodes[block.source].numpy(),
        edge_target=batch.targets.nodes[block.target].numpy(),
        probability=p.numpy(),
        variance=np.full(len(p), np.nan) if out.variance is None else out.variance.numpy(),
        by_origin=by_origin,
    )


def summed_contributions(out: MLGIBOutput, share: Tensor) -> Tensor:
    """(T, C) Σ share · contribution over each target's edges, for all labels at once. `share` is (E,)."""
    weights = out.weights
    return _scale(out) * aggregate(
        out.beliefs.batch.block, share * weights.probability, weights.coefficients, out.values
    )


def _scale(out: MLGIBOutput) -> Tensor:
    """(T, C) state / total. Near 0, asinh is the identity, and that is the gain."""
    return torch.where(out.total.abs() > 1e-3, out.state / out.total, out.gain)

"""The default MLGIB as a task: what it leaves behind once it has been trained."""

from collections.abc import Mapping

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from gibcore.evaluation import metrics
from gibcore.evaluation.labels import FinalPass, cross_validated_auc
from gibcore.graph.graph import Graph
from gibcore.graph.splits import Part
from gibcore.models.mlgib import constants, control, missing_labels
from gibcore.models.mlgib.hiding import HeldOutPass
from gibcore.models.mlgib.layer import MLGIBOutput
from gibcore.models.mlgib.many_labels import ManyLabels
from gibcore.models.mlgib.missing_labels import KnownLabels
from gibcore.models.mlgib.network import MLGIBNetwork
from gibcore.models.mlgib.network_lift import NetworkLift
from gibcore.models.mlgib.settings import MLGIBSettings
from gibcore.models.mlgib.training import MLGIBTraining
from gibcore.training import memory
from gibcore.training.classifier import cross_fitted, passes
from gibcore.training.classifier.cross_fitted import CrossFitted
from gibcore.training.classifier.inference import Computed, Predictor
from gibcore.training.classifier.task import with_predictions
from gibcore.training.scoring import SCORED
from gibcore.training.task import Outcome


class MLGIBTask(MLGIBTraining):
    """Scores and embeddings come from the training labels alone, and the rest from the final pass."""

    @classmethod
    def restore(cls, graph: Graph, settings: MLGIBSettings, tensors: Mapping[str, Tensor]) -> CrossFitted:
        labels = graph.labels[:, tensors["key_labels"].numpy()] if "key_labels" in tensors else graph.labels
        edges, each_fold, fold = cross_fitted.restore(graph, labels, None, tensors)
        model = MLGIBNetwork(edges, tensors.get("dictionary"), settings)
        fitted = CrossFitted(Predictor(model, edges), each_fold, fold)
        if "key_labels" in tensors:
            return ManyLabels.restore(fitted, torch.tensor(graph.labels, device="cpu"), tensors)
        return fitted

    def abilities(self, outcome: Outcome) -> list[str]:
        ranges = [] if self.cross_fitting.has_other_labels else ["rank ranges"]
        return ["explanations", "model", "transfer", *ranges]

    @torch.no_grad()
    def finish(self) -> Outcome:
        self.kept_steps.clear()
        self.model.eval()
        outcome = Outcome({}, {"edge_features": self.edge_features, "reads_nodes": False})
        outcome.facts["compares_beliefs"] = self.dictionary is not None
        outcome.arrays["control"] = control.predict(self.problem, self.without_edges)
        self.without_edges = []
        self._add_held_out_pass(outcome)
        outcome.halve_large()
        self.held_out.inputs.clear()  # on a huge graph, there is no room for the inputs of both passes
        self._add_final_pass(outcome)
        if "missing_mix" in outcome.arrays:
            self._use_own_labels(outcome.arrays)
        del outcome.inputs["edge.credible"]  # only training reads it

        extras = {} if self.dictionary is None else {"dictionary": self.dictionary}
        if self.cross_fitting.has_other_labels:
            extras["key_labels"] = torch.as_tensor(self.key, device="cpu")
        outcome.inputs |= extras
        outcome.arrays |= {name: values.cpu().numpy() for name, values in extras.items()}
        return outcome

    def _add_held_out_pass(self, outcome: Outcome) -> None:
        graph, beliefs = self.problem.graph, np.zeros(self.labels.shape, np.float32)

        def keep_beliefs(computed: Computed) -> None:
            """The variance is checked against how far those that reach test nodes are from their labels."""
            assert isinstance(computed.output, MLGIBOutput)
            sent = computed.output.beliefs.of_key_labels or computed.output.beliefs
            if sent.batch.sources.inputs is self.held_out.inputs[-1]:
                beliefs[sent.batch.sources.nodes.cpu().numpy()] = sent.probability.cpu().numpy()

        found = passes.outputs(self.held_out, edges=True, watch=keep_beliefs)
        self.check_edges(outcome, found)
        if "variance" in found:
            outcome.held_out["belief"] = beliefs
        if self.settings.own_labels and graph.num_labels > 1 and not graph.single_label_among(self.is_train):
            self._learn_missing_labels(outcome, found["logits"], found["probability"][-1])

        predictions = expit(found["logits"], out=found["logits"])
        # The state is only the logits, so the leading components of the node's inputs stand beside them.
        components = self.cross_fitting.design.components(self.cross_fitting.base, constants.EMBEDDING_RANK)
        outcome.arrays["embeddings"] = with_predictions(components.cpu().numpy(), predictions[:, self.key])
        outcome.arrays["predictions"] = predictions

    def _learn_missing_labels(self, outcome: Outcome, logits: np.ndarray, probability: np.ndarray) -> None:
        known = KnownLabels(self.problem.graph, self.is_train, self.held_out.fold.cpu().numpy())
        held_out = HeldOutPass(known, logits, known.selection(probability))
        outcome.arrays["missing_mix"] = mix = held_out.fit_mix()
        for name, part in SCORED.items():
            if len(nodes := np.flatnonzero(self.problem.split == part)):
                scores = held_out.score(mix, nodes)
                outcome.metrics[name] = {key: metrics.mean(values) for key, values in scores.items()}
                if part == Part.TEST:
                    outcome.arrays |= {f"label_{key}": values for key, values in scores.items()}

    def _add_final_pass(self, outcome: Outcome) -> None:
        graph = self.problem.graph
        cross_fitting = self.cross_fitting.of_known_nodes(graph)
        if self.batch_size:  # then the graph is huge, and this is where memory peaks
            memory.give_back()
        fitted = self.fitted(cross_fitting)
        if not cross_fitting.has_other_labels:
            cross_fitting.design.clear()
        lift = NetworkLift(graph, self.trust, self.predictor.graph)
        self.add_final_pass(fitted, outcome, lift.add)
        outcome.arrays |= lift.arrays()
        if self.views:
            design = cross_fitting.design
            rows = slice(design.widths[0], design.widths[0] + self.views.width)  # after the degrees
            weights = [ridge.weights[rows] / design.own_size[rows, None] for ridge in cross_fitting.ridges]
            outcome.inputs |= self.views.tensors() | {"feature_weights": torch.stack(weights)}

    def _use_own_labels(self, arrays: dict[str, np.ndarray]) -> None:
        graph = self.problem.graph
        # This AUC is of nodes with all labels masked, so it is taken before their logits change.
        arrays["label_cv_auc"] = cross_validated_auc(
            graph, FinalPass(arrays["final"], arrays["fold"], graph.known & ~self.is_train)
        )
        known = KnownLabels(graph, graph.known, arrays["fold"])
        missing_labels.complete(known, arrays["missing_mix"], arrays["probability"][-1], [arrays["final"]])

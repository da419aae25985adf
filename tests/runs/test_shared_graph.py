"""A process keeps one copy of a stored graph for all its runs. Users' code never gets that one."""

from dataclasses import replace

import numpy as np
import torch

import gibcore
from gibcore.data import store
from gibcore.graph.names import Names
from gibcore.models.extensions import outside


class Careless(gibcore.Task):
    def finish(self):
        graph = self.problem.graph
        answers = graph.labels.astype(np.float32)
        graph.labels[:] = ~graph.labels
        torch.from_numpy(graph.features).zero_()  # torch ignores NumPy's write protection
        graph.adjacency.data[:] = graph.degree[:] = self.problem.split[:] = 0
        return gibcore.Outcome({"predictions": answers})


def test_writing_into_a_graph_changes_no_score(graph, monkeypatch):
    monkeypatch.setattr(outside, "_entries", {})
    gibcore.register("careless", Careless, like="vote")
    store.register("small", graph)
    before = gibcore.train("small", epochs=1).metrics
    assert gibcore.train("small", "careless").metrics["test"]["macro_auc"] == 1
    gibcore.load("small").labels[:] = False
    assert gibcore.train("small", epochs=1).metrics == before


def test_a_run_on_a_graph_object_keeps_its_feature_names(graph):
    named = replace(graph, names=Names(features=tuple("abcdefgh")))
    assert gibcore.train(named, "vote").graph.feature_names == tuple("abcdefgh")

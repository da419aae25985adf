"""Generated graphs are the same on every CPU."""

import os
import subprocess
import sys

import numpy as np
from scipy.spatial.distance import cdist

from gibcore.data import builtin, store
from gibcore.graph.graph import canonical_edges
from tests.helpers import ROOT, make_graph

OLD_CPU = {"NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4", "OPENBLAS_CORETYPE": "Nehalem"}


def fingerprints():
    graphs = builtin.demo(), builtin.digits(), make_graph(400, labels=600, features=64)
    return [store.save(graph) for graph in graphs]


def test_a_cpu_without_vector_instructions_makes_the_same_graphs():
    code = "from tests.data.test_builtin import fingerprints; print(*fingerprints())"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=os.environ | OLD_CPU)
    assert printed.decode().split() == fingerprints()


def test_of_equally_near_digits_the_earlier_is_the_neighbour():
    graph = builtin.digits()
    pairs = [
        (image, other)
        for image, distances in enumerate(cdist(graph.features, graph.features, "sqeuclidean"))
        for other in np.lexsort((np.arange(graph.num_nodes), distances))[1:11]
    ]
    np.testing.assert_array_equal(graph.edges, canonical_edges(pairs, graph.num_nodes))

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gibcore.graph.graph import Graph
from gibcore.graph.names import Names

GROUP = 30


@pytest.fixture(scope="session")
def groups():
    """Twelve groups of 30 nodes with most edges inside a group, and then two nodes without edges."""
    rng, group = np.random.default_rng(0), np.arange(12 * GROUP) // GROUP
    chance = np.where(group[:, None] == group, 0.15, 0.003)
    labels = np.vstack([np.eye(12)[group], np.zeros((2, 12))])
    graph = Graph.build(
        [f"id{i}" for i in range(362)], np.argwhere(rng.random(chance.shape) < chance), None, labels
    )
    table = pd.DataFrame(
        {"name": [f"GEN{i}" for i in range(362)], "aliases": "", "description": ""}, dtype="str"
    )
    table.loc[[40, 41, 42, 43], "name"] = ["ADE5,7", "IMP2'", "IMP2", "heat shock protein"]
    table.loc[[1, 2, 3], "aliases"] = ["OLD1|SET", "TWIN", "TWIN"]
    return replace(graph, names=Names(table))

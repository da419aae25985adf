"""The rewirings against their definitions, computed by brute force."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from gibcore.graph.graph import Graph
from gibcore.models.rivals import borf, fosr, sdrf
from gibcore.models.rivals.rewiring import edited
from tests.helpers import make_graph, make_task, with_networks

BARBELL = nx.barbell_graph(4, 0)  # two cliques, joined by the edge 3–4
RANDOM = [nx.gnm_random_graph(18, edges, seed=edges) for edges in (24, 40, 70)]


def ours(network):
    return Graph.build(range(len(network)), np.array(network.edges))


def edge_set(graph):
    return set(map(tuple, graph.edges.tolist()))


def plus(network, pair):
    return nx.compose(network, nx.Graph([pair]))


def forman(g, i, j):
    """Definition 1 of Topping et al."""
    least, most = sorted([g.degree[i], g.degree[j]])
    if least == 1:
        return 0
    triangles = len(set(g[i]) & set(g[j]))
    cycles = [
        count
        for a, b in ((i, j), (j, i))
        for k in set(g[a]) - set(g[b]) - {b}
        if (count := len(set(g[k]) & set(g[b]) - set(g[a]) - {a}))
    ]
    squares = len(cycles) / max(cycles) / most if cycles else 0
    return 2 / least + 2 / most - 2 + 2 * triangles / most + triangles / least + squares


def ollivier(g, i, j):
    """With the mass cut into equal pieces, the best plan is an assignment."""
    hops = nx.floyd_warshall_numpy(g, range(len(g)))
    cost = hops[np.ix_(list(g[i]) * g.degree[j], list(g[j]) * g.degree[i])]
    return 1 - cost[linear_sum_assignment(cost)].mean()


def gap(network):
    return np.sort(nx.normalized_laplacian_spectrum(network))[1]


@pytest.mark.parametrize(
    ("network", "edge", "expected_forman", "expected_ollivier"),
    [
        (nx.complete_graph(5), (0, 1), 5 / 4, 3 / 4),
        (nx.cycle_graph(4), (0, 1), 1, 0),
        (nx.cycle_graph(7), (0, 1), 0, 0),
        (BARBELL, (3, 4), -1, -1),
    ],
)
def test_known_curvatures(network, edge, expected_forman, expected_ollivier):
    graph = ours(network)
    assert sdrf.curvature(graph, *edge) == pytest.approx(expected_forman)
    row = graph.edges.tolist().index(list(edge))
    assert borf.Transport(graph).curvature(row) == pytest.approx(expected_ollivier)


@pytest.mark.parametrize("network", RANDOM)
def test_sdrf_knows_the_curvature_after_each_support(network):
    for u, v in list(network.edges)[::5]:
        pairs, after = sdrf.supports(ours(network), u, v)
        assert not any(network.has_edge(*pair) for pair in pairs)
        assert after == pytest.approx([forman(plus(network, tuple(pair)), u, v) for pair in pairs])


@pytest.mark.parametrize("network", RANDOM)
def test_sdrf_finds_the_extreme_edges_as_the_graph_changes(network):
    network, rng = network.copy(), np.random.default_rng(0)
    state = sdrf.Curvatures(ours(network))
    for _ in range(25):
        truth = np.array([forman(network, *edge) for edge in state.graph.edges])
        low, high = state.lowest(), state.highest(0)
        assert (0 if low is None else truth[low]) == pytest.approx(min(truth.min(), 0))
        assert (0 if high is None else truth[high]) == pytest.approx(max(truth.max(), 0))
        assert [state.of(edge) for edge in range(len(truth))] == pytest.approx(truth)
        pair = rng.choice(18, 2, replace=False).tolist()
        (network.remove_edge if network.has_edge(*pair) else network.add_edge)(*pair)
        state.move_to(ours(network), *pair)


def test_sdrf_makes_the_best_support_of_a_bridge_and_cuts_inside_a_clique():
    before = ours(BARBELL)
    after = sdrf.sdrf(before, 1, 1e6, 0.5, np.random.default_rng(0))
    (added,), (cut,) = edge_set(after) - edge_set(before), edge_set(before) - edge_set(after)
    best = max(forman(plus(BARBELL, pair), 3, 4) for pair in nx.non_edges(BARBELL))
    assert forman(plus(BARBELL, added), 3, 4) == pytest.approx(best)
    assert max(cut) < 4 or min(cut) > 3
    assert edge_set(before) < edge_set(sdrf.sdrf(before, 1, 1e6, 9, np.random.default_rng(0)))


@pytest.mark.parametrize("network", RANDOM)
def test_borf_works_on_the_edges_that_a_full_search_finds(network, monkeypatch):
    graph, supported = ours(network), []
    truth = np.array([ollivier(network, *edge) for edge in graph.edges])
    flow, shortcut = borf.Transport(graph), borf.Transport.shortcut
    assert all(flow.least_curvature(edge) <= value + 1e-6 for edge, value in enumerate(truth))

    monkeypatch.setattr(borf.Transport, "shortcut", lambda *a: supported.append(a[1]) or shortcut(*a))
    after = edge_set(borf.borf_round(graph, 4, 3))
    cut = [row for row, edge in enumerate(graph.edges.tolist()) if tuple(edge) not in after]
    assert truth[supported] == pytest.approx(np.sort(truth[truth < -1e-6])[:4])
    assert np.sort(truth[cut]) == pytest.approx(np.sort(truth[truth > 1e-6])[-3:])


def test_borf_bypasses_a_bridge():
    ((u, v),) = edge_set(borf.borf_round(ours(BARBELL), 1, 0)) - edge_set(ours(BARBELL))
    assert u < 3 < 4 < v


def test_fosr_widens_the_gap_about_as_the_best_edge_does():
    network = nx.barbell_graph(5, 3)
    ((u, v),) = edge_set(fosr.fosr(ours(network), 1, np.random.default_rng(0))) - edge_set(ours(network))
    best = max(gap(plus(network, pair)) for pair in nx.non_edges(network))
    assert gap(plus(network, (u, v))) > 0.95 * best > 2 * gap(network)


@pytest.mark.parametrize("network", RANDOM)
def test_fosr_finds_the_most_opposed_pair_without_an_edge(network):
    y = np.random.default_rng(0).standard_normal(18)
    graph = edited(ours(network), [(y.argmax(), y.argmin())])
    free = set(combinations(range(18), 2)) - edge_set(graph)
    assert tuple(sorted(fosr.most_opposed(graph, y))) == min(free, key=lambda pair: y[list(pair)].prod())


@pytest.mark.parametrize("method", ["fosr", "sdrf", "borf"])
def test_the_gcn_runs_on_the_new_edges_and_keeps_the_old_weights(method):
    graph = make_graph(60)
    graph = with_networks(graph, a=(graph.edges, np.random.default_rng(0).uniform(1, 5, len(graph.edges))))

    def weights(task):
        matrix = task.predictor.graph.weighted().to_torch().to_dense().numpy()
        return matrix / np.sqrt(np.outer(matrix.diagonal(), matrix.diagonal()))

    before, after = (
        weights(make_task(graph, "gcn", "paper")),
        weights(make_task(graph, method, "paper", rounds=2)),
    )
    kept, new = (before > 0) & (after > 0), (before == 0) & (after > 0)
    assert after[kept] == pytest.approx(before[kept], rel=1e-4)
    assert new.any()
    assert after[new] == pytest.approx(1, rel=1e-4)

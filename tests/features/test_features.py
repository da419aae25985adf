from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from sklearn.decomposition import PCA as ReferencePCA
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge
from torch.nn.functional import normalize, pad
from torch.testing import assert_close
from torch_geometric.nn import APPNP, GCNConv

from gibcore.features import diffusion, spectral
from gibcore.features.edges import weighted_edges, with_structure
from gibcore.features.pca import PCA
from gibcore.features.reliability import reliability, shared_neighbours
from gibcore.features.saving import restored, tensors_of
from gibcore.features.scaling import ColumnScaler
from gibcore.features.views import View
from gibcore.graph.folds import separated_folds
from gibcore.graph.graph import Graph
from gibcore.graph.noise import random_edges, with_noise
from gibcore.models.baselines.layers import Convolution
from gibcore.models.mlgib import inputs
from gibcore.models.mlgib.base_predictor import compatibility
from gibcore.models.mlgib.cross_fitting import CrossFitting
from gibcore.ops.sparse import Sparse
from tests.helpers import make_graph, train

CPU = torch.device("cpu")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def edges_of(graph, weight=None):
    return weighted_edges(graph, np.ones(len(graph.edges)) if weight is None else np.array(weight), CPU)


def test_bell_shaped_columns_are_standardised_whatever_their_unit(rng):
    x = rng.standard_normal((500, 1))
    x = np.hstack([x, 1e-30 * x, 1e300 * x, x + 1.7e9, x * 0 + 7])
    expected = (x[:, 0] - x[:, 0].mean()) / x[:, 0].std()
    scaled = ColumnScaler.fit(x).transform(x)
    np.testing.assert_allclose(scaled[:, :4], np.tile(expected[:, None], 4), atol=1e-4)
    assert not scaled[:, 4].any()


def test_a_long_tail_becomes_bell_shaped_and_new_rows_get_the_same_scale(rng):
    normal = rng.standard_normal((4000, 1))
    scaler = restored(ColumnScaler, tensors_of(ColumnScaler.fit(np.exp(3 * normal))), CPU)
    assert scaler.transform(np.exp([[-3.0], [0], [3]]))[:, 0] == pytest.approx([-1, 0, 1], abs=0.08)


def test_a_bag_of_words_becomes_tf_idf_however_it_is_stored(rng):
    words = (rng.random((200, 80)) < 0.1).astype(np.float32)
    for x in (words, sp.csr_array(words)):
        scaled = ColumnScaler.fit(x).transform(x).toarray()
        np.testing.assert_allclose(scaled, TfidfTransformer().fit_transform(words).toarray(), atol=1e-6)


def test_pca_finds_the_leading_directions_and_keeps_them(rng):
    x = (rng.standard_normal((300, 40)) * np.r_[20, 15, 10, np.ones(37)] + 5).astype(np.float32)
    pca = restored(PCA, tensors_of(PCA.fit(torch.tensor(x), 3)), CPU)
    ours, theirs = pca.transform(torch.tensor(x[:20])).numpy(), ReferencePCA(3).fit(x).transform(x[:20])
    np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T, rtol=0.01, atol=1)


def test_smooth_components_favour_what_neighbours_share(rng):
    group = np.repeat([-1.0, 1], 100)
    pairs = rng.integers(100, size=(1500, 2)) + 100 * rng.integers(2, size=(1500, 1))
    x, edges = (
        torch.tensor(np.c_[group, 2 * rng.standard_normal(200)]).float(),
        edges_of(Graph.build(range(200), pairs)),
    )
    found = PCA.fit_smooth(x, Sparse(edges, edges.normalised(edges.attr["weight"])), 1).transform(x)
    assert abs(np.corrcoef(found[:, 0], group)[0, 1]) > 0.95


def test_the_kernel_map_approximates_its_kernel(rng):
    x = torch.tensor(rng.standard_normal((300, 4))).float()
    view = View.fit(x[:200], PCA(torch.eye(4), torch.zeros(4)), 200)
    mapped, unit = view.groups(x[200:])[1], normalize(pad(x[200:], (0, 1), value=float(view.height)))
    assert (mapped @ mapped.T - (4 * (unit @ unit.T - 1)).exp()).abs().mean() < 0.01


def test_positional_encodings_are_the_leading_eigenvectors(graph, rng):
    a = graph.weighted_adjacency(rng.uniform(0.5, 2, len(graph.edges)))
    scale = (a.sum(axis=1) + 2) ** -0.5
    values, vectors = np.linalg.eigh(scale[:, None] * a.toarray() * scale)
    found = spectral.positional_encodings(Sparse.from_scipy(a, CPU), 16).numpy()
    length = np.linalg.norm(found, axis=0)
    assert np.abs((found / length)[:, :6].T @ vectors[:, ::-1][:, :6]) == pytest.approx(np.eye(6), abs=0.02)
    assert length[5] == pytest.approx(values[-6] ** 2, rel=0.01)


def test_singular_encodings_join_nodes_that_point_at_the_same_nodes():
    arrows = np.zeros((12, 12), np.float32)
    arrows[6:9, :3] = arrows[9:, 3:6] = 1
    found = spectral.singular_encodings(Sparse.from_scipy(sp.csr_array(arrows), CPU), 2)[:6]
    assert ((found @ found.T) > 1e-3).tolist() == np.kron(np.eye(2), np.ones((3, 3))).astype(bool).tolist()


def test_an_average_follows_the_weights_and_discounts_hubs():
    graph = Graph.build(range(4), [[0, 1], [0, 2], [2, 3]])
    average = with_structure(graph, edges_of(graph, [1, 2, 14])).attr["average"]
    assert average[:3].tolist() == pytest.approx([0, 0.5, 0.5])  # 1 / 1^¼ against 2 / 16^¼


@pytest.mark.parametrize("most_nodes", [0, 1000], ids=["along rows", "by bits"])
def test_reliability_falls_on_random_edges_and_stays_high_without_them(most_nodes, monkeypatch):
    monkeypatch.setattr("gibcore.features.reliability._MOST_NODES_FOR_BITS", most_nodes)
    clean = make_graph(800)
    noisy = with_noise(clean, random_edges(clean, 1, 0))
    shared, common = shared_neighbours(noisy, noisy.edges), (noisy.adjacency @ noisy.adjacency).toarray()
    assert shared.tolist() == common[tuple(noisy.edges.T)].tolist()
    found = reliability(noisy, shared)
    assert found[noisy.noise].mean() < 0.4 < 0.6 < found[~noisy.noise].mean()
    assert reliability(clean, shared_neighbours(clean, clean.edges)).mean() > 0.9


def test_the_harder_noise_joins_nodes_two_hops_apart(graph):
    added = tuple(random_edges(graph, 0.5, 0, "two-hops").T)
    assert len(added[0]) == round(len(graph.edges) / 2)
    assert (graph.adjacency @ graph.adjacency)[added].all()
    assert not graph.adjacency[added].any()


def test_folds_keep_neighbours_apart():
    graph = make_graph(1000)
    fold = separated_folds(graph, graph.labelled, 5)
    assert ((fold == 5) == ~graph.labelled).all()
    assert np.bincount(fold)[:5].min() > 120
    ends = fold[graph.edges]
    assert (ends[:, 0] == ends[:, 1])[(ends < 5).all(axis=1)].mean() < 0.08  # by chance, 0.2


def test_the_base_predictor_is_a_ridge_regression_on_the_visible_folds(graph):
    design, fold = (
        inputs.derive(graph, edges_of(graph), (np.arange(150), graph.labels), rich=True).design,
        np.arange(150) % 4,
    )
    cross_fitting = CrossFitting(design, graph.labels, np.arange(4), fold, 3)
    base, visible = cross_fitting.masking(0).base, np.isin(fold, [1, 2])
    prior = (graph.labels[visible].sum(axis=0) + 0.5) / (visible.sum() + 1)
    x = (design.rows(design.nodes) / cross_fitting.base.penalty.sqrt()).numpy()
    ridge = Ridge(1).fit(x[visible], graph.labels[visible].astype(float))
    change = ridge.predict(x) - graph.labels[visible].mean(axis=0)
    np.testing.assert_allclose(base.total, np.arcsinh(change / (prior * (1 - prior))), atol=0.01)
    parts = base.own + design.relations[0].average @ base.sent[0].float()
    np.testing.assert_allclose(parts.asinh(), base.total, atol=0.01)


def test_compatibility_finds_which_label_points_at_which(rng):
    classes = np.arange(300) % 3
    sources = rng.integers(300, size=2000)
    targets = (sources + 1 + 3 * rng.integers(90, size=2000)) % 300
    arrows = Sparse.from_scipy(sp.csr_array((np.ones(2000), (targets, sources)), (300, 300)), CPU)
    z = (torch.eye(3)[classes] - 1 / 3) / (2 / 9) ** 0.5
    found = compatibility(arrows, torch.ones(300).bool(), z, z)
    assert_close(found, 1.5 * torch.eye(3).roll(1, 1) - 0.5, atol=0.06, rtol=0)


def test_diffusion_is_personalised_pagerank_and_keeps_its_centres(graph, monkeypatch):
    monkeypatch.setattr(diffusion, "MOST_NODES_FOR_SIMILAR", 0)
    edges, z, unit = edges_of(graph), torch.randn(150, 5) + 3, torch.nn.functional.normalize
    adjacency, degree = Sparse(edges, edges.normalised(edges.attr["weight"])), graph.degree.mean()
    fitted, found = diffusion.Diffusion.fit_transform(z.clone(), adjacency, 20)
    walked = APPNP(10, degree / (degree + 20))(
        unit(z - z.mean(dim=0)), torch.stack([edges.source, edges.target])
    )
    assert_close(found, unit(walked - walked.mean(dim=0)), atol=1e-4, rtol=0)
    assert_close(fitted.transform(z.clone(), adjacency), found)
    assert (fitted.transform(z + 5, adjacency) - found).abs().mean() > 0.1


def test_our_convolution_is_pygs(graph, rng):
    edges, x = edges_of(graph, rng.uniform(0.1, 3, len(graph.edges))), torch.randn(150, 6)
    ours, theirs, weight = Convolution(6, 4), GCNConv(6, 4), edges.attr["weight"]
    theirs.lin.weight.data = ours.weight.data.T
    expected = theirs(x, torch.stack([edges.source, edges.target]), weight)
    assert_close(ours(x, Sparse(edges, edges.normalised(weight))), expected)


def test_seeds_and_methods_share_a_graphs_spectrum_but_other_weights_do_not(monkeypatch):
    calls, solve = [], spectral.positional_encodings
    monkeypatch.setattr(spectral, "positional_encodings", lambda *given: calls.append(1) or solve(*given))
    graph = make_graph()
    fresh = train(replace(graph), seed=1).outcome.arrays
    train(graph, "gcn"), train(graph)
    torch.testing.assert_close(train(graph, seed=1).outcome.arrays, fresh, atol=0, rtol=0)
    assert len(calls) == 2
    weight = np.random.default_rng(0).uniform(0.5, 2, len(graph.edges))
    inputs.derive(
        graph, weighted_edges(graph, weight, torch.device("cpu")), (np.arange(150), graph.labels), rich=True
    )
    assert len(calls) == 3

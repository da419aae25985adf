from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from gibcore.graph.graph import Graph
from gibcore.models.registry import settings_for
from gibcore.models.rivals.deepwalk import SkipGram, Walker
from tests.helpers import make_graph, train, with_networks

CPU = torch.device("cpu")
STAR = Graph.build(range(6), [(1, 2), (1, 3), (1, 4)])  # 0 and 5 have no edges


@pytest.mark.parametrize("weights", [(1, 1, 1), (1, 2, 5)])
def test_walks_start_at_every_linked_node_and_follow_edges_by_weight(weights):
    torch.manual_seed(0)
    walks = Walker(with_networks(STAR, a=(STAR.edges, weights)), CPU).walks(3000).numpy()
    assert sorted(walks[:, 0]) == [1, 2, 3, 4]
    assert STAR.adjacency.toarray()[walks[:, :-1], walks[:, 1:]].all()
    visits = np.bincount(walks.ravel())[2:]
    assert visits / visits.sum() == pytest.approx(np.divide(weights, sum(weights)), abs=0.03)


def test_negatives_are_drawn_by_degree_to_the_power_of_three_quarters():
    torch.manual_seed(0)
    drawn = np.bincount(Walker(STAR, CPU).negatives(20_000), minlength=6) / 20_000
    expected = np.array([0, 3**0.75, 1, 1, 1, 0])
    assert drawn == pytest.approx(expected / expected.sum(), abs=0.02)


def test_the_loss_is_word2vecs_over_every_size_of_window():
    torch.manual_seed(0)
    model = SkipGram(9, settings_for("deepwalk", changes={"walk_length": 6, "window": 3, "width": 4}))
    for vectors in model.parameters():
        vectors.data.normal_()
    walks, negatives = torch.randint(9, (2, 6)), torch.randint(9, (2, 7))
    terms = [
        -F.logsigmoid(model.centre[walk[i]] @ model.context[walk[j]])
        - 5 * F.logsigmoid(-model.context[noise] @ model.centre[walk[i]]).mean()
        for walk, noise in zip(walks, negatives, strict=True)
        for window in (1, 2, 3)
        for i in range(6)
        for j in range(6)
        if 0 < abs(i - j) <= window
    ]
    torch.testing.assert_close(model(walks, negatives), torch.stack(terms).mean())


def test_it_finds_planted_blocks_and_nothing_in_a_random_graph():
    rng, classes = np.random.default_rng(0), np.arange(150) % 3
    scores = []
    for chance in (0.01 + 0.12 * (classes[:, None] == classes), 0.05):
        graph = Graph.build(
            range(150), np.argwhere(rng.random((150, 150)) < chance), None, np.eye(3)[classes]
        )
        scores.append(train(graph, "deepwalk", epochs=10).metrics["all"]["nmi"])
    assert scores[0] > 0.9
    assert scores[1] < 0.1


def test_it_reads_no_features_and_leaves_lone_nodes_at_zero():
    graph = make_graph(40)
    first, second = (
        train(each, "deepwalk", epochs=1).outcome.arrays["embeddings"]
        for each in (graph, replace(graph, features=None))
    )
    np.testing.assert_array_equal(first, second)
    np.testing.assert_array_equal(first.any(axis=1), graph.degree > 0)


def test_the_paper_preset_has_the_papers_values():
    paper = settings_for("deepwalk", "paper")
    assert (paper.epochs, paper.walk_length, paper.window, paper.width) == (80, 40, 10, 128)
    assert paper.patience >= paper.epochs

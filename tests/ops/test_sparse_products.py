import pytest
import torch
from torch.autograd import gradcheck
from torch.testing import assert_close

from gibcore.graph.graph import Graph
from gibcore.ops.blocks import Block, block_for
from gibcore.ops.dense import dropout
from gibcore.ops.selection import log_softmax, sample_edges
from gibcore.ops.sparse import at_targets, row_sum, sddmm, spmm
from tests.helpers import make_graph

CPU = torch.device("cpu")


@pytest.fixture
def block():
    """0 – 1 – 2, and 3 alone."""
    return Block.of(Graph.build([*"abcd"], [[1, 0], [1, 2], [2, 1], [3, 3]]), CPU)


def test_each_target_hears_itself_first(block):
    assert block.target.tolist() == [0, 0, 1, 1, 1, 2, 2, 3]
    assert block.source.tolist() == [0, 1, 1, 0, 2, 2, 1, 3]


def test_products_and_their_gradients(block):
    weight, a, b = (
        torch.randn(shape, dtype=torch.double, requires_grad=True) for shape in (8, (4, 3), (4, 3))
    )
    dense = torch.zeros(4, 4, dtype=torch.double).index_put((block.target, block.source), weight)
    assert_close(spmm(block, weight, a), dense @ a)
    assert_close(sddmm(block, a, b), (a @ b.T)[block.target, block.source])
    assert gradcheck(lambda weight, a: spmm(block, weight, a), (weight, a))
    assert gradcheck(lambda a, b: sddmm(block, a, b), (a, b))


def test_sampled_neighbours_are_distinct_real_and_stand_for_all():
    graph = make_graph()
    whole, targets = Block.of(graph, CPU), torch.arange(150)
    sampled, nodes = block_for(whole, targets, fanout=4)
    pairs = list(zip(nodes[sampled.source].tolist(), sampled.target.tolist(), strict=True))
    assert len(set(pairs)) == len(pairs)
    assert all(u == v or graph.adjacency[u, v] for u, v in pairs)
    assert_close(sampled.count, whole.count.clamp(max=5))
    assert_close(sampled.count_with_self, whole.count.float())


def test_dropout_keeps_the_mean():
    torch.manual_seed(0)
    dropped = dropout(torch.ones(200_001), 0.3)
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.01)


def test_gathering_at_targets_has_the_right_gradient(block):
    weight = torch.randn(8, dtype=torch.double, requires_grad=True)
    assert gradcheck(lambda weight: at_targets(block, row_sum(block, weight).square()), weight)


def test_counted_draws_are_k_for_each_target_and_unbiased():
    torch.manual_seed(0)
    block = Block.of(make_graph(60), CPU)
    probability = log_softmax(block, torch.randn(len(block.source))).exp()
    samples = [sample_edges(block, probability, 3) for _ in range(3000)]
    weights, crowded = torch.stack([s.draws * s.weight for s in samples]), block.count[block.target] > 3
    assert_close(weights.mean(dim=0), probability, atol=0.015, rtol=0)
    assert_close(3 * weights[:, crowded], (3 * weights[:, crowded]).round())
    assert_close(
        torch.stack([row_sum(block, w) for w in weights]).quantile(torch.tensor([0.001, 0.999])),
        torch.ones(2),
    )

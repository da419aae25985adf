import pytest
import torch
from torch.autograd import gradcheck
from torch.testing import assert_close

from gibcore.graph.graph import Graph
from gibcore.nn.ops import dropout
from gibcore.nn.sampling import Block, block_for
from gibcore.nn.sparse import sddmm, spmm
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
    assert_close(sampled.candidates, whole.count.float())


def test_dropout_keeps_the_mean():
    torch.manual_seed(0)
    dropped = dropout(torch.ones(200_001), 0.3)
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.01)

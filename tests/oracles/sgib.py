"""SGIB on PyG's `GCNConv`, with dense features and a separate pass for the negatives."""

import torch
import torch.nn.functional as F
from torch.func import functional_call
from torch_geometric.nn import GCNConv


def encode(encoder, x, edge_index):
    for weight, bias, slope in zip(encoder.weights, encoder.biases, encoder.slopes, strict=True):
        conv = GCNConv(*weight.shape)
        x = F.prelu(functional_call(conv, {"lin.weight": weight.T, "bias": bias}, (x, edge_index)), slope)
    return x


def jsd(positive, negative):
    return (-F.softplus(-positive)).mean() - F.softplus(negative).mean()  # Eq. 22


def terms(model, x, views, order, pairs, negatives=slice(None)):
    """The two bounds, with no gradient reversal. `views` holds two `edge_index` without self edges."""
    z = [encode(encoder, x, view) for encoder, view in zip((model.first, model.second), views, strict=True)]
    shuffled = [
        encode(encoder, x[order], view)
        for encoder, view in zip((model.first, model.second), views, strict=True)
    ]
    c = [each.mean(dim=0).sigmoid() for each in z]

    def node_graph(nodes, summary):
        return torch.einsum("nh,hk,k->n", nodes, model.node_graph, summary)

    def node_node(first, second):
        return (first * second * model.node_node[1:]).sum(dim=1) + model.node_node[0]

    across = [
        jsd(node_graph(z[a], c[b]), node_graph(shuffled[a][negatives], c[b])) for a, b in ((0, 1), (1, 0))
    ]
    same, other = node_node(z[0][pairs], z[1][pairs]), node_node(z[0][pairs], z[1][pairs.roll(1)])
    return {"node_graph": sum(across) / 2, "node_node": jsd(same, other)}

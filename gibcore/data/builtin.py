"""Graphs that are made on the spot, and so need no network. They are the same on every CPU."""

from itertools import product

import numpy as np
import scipy.sparse as sp

from gibcore.graph.graph import Graph
from gibcore.graph.noise import random_edges, with_noise

DEMO_LABELS = (
    "Metabolism", "Signalling", "Transcription", "Transport", "Cell cycle", "Immune response",
    "DNA repair", "Apoptosis",
)  # fmt: skip
_COLOURS = """amber aqua azure beige black blue bronze brown cerise cherry cobalt copper coral cream crimson
cyan ebony emerald fawn gold green grey hazel indigo ivory jade khaki lemon lilac lime magenta maroon mauve
mint navy ochre olive orange peach pearl pink plum purple red rose ruby rust silver teal violet"""
_FAMILIES = """actin adaptor amylase annexin cadherin carrier caspase catalase channel chaperone claudin
cyclase cyclin dynein esterase globin helicase histone hydrolase importin integrin isomerase kinase kinesin
laminin lectin ligase lipase lyase myosin nuclease oxidase permease porin protease pump receptor reductase
synthase tubulin"""


def demo() -> Graph:
    """2,000 made-up proteins in overlapping functional modules, with 25% more edges added at random."""
    rng = np.random.default_rng(7)
    names = rng.permutation([" ".join(pair) for pair in product(_COLOURS.split(), _FAMILIES.split())])
    pairs, features, labels = planted_modules(len(names), 9000, 16, len(DEMO_LABELS), rng)
    labelled = rng.random(len(names)) < 0.85  # the rest are there to be predicted
    graph = Graph.build(names, pairs, features, labels & labelled[:, None], DEMO_LABELS)
    return with_noise(graph, random_edges(graph, 0.25, seed=7))


def planted_modules(
    nodes: int, edges: int, features: int, labels: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs, features and labels of a graph with heavy-tailed degrees whose labels can be learned.

    Each node joins one to three modules of about 30 members. A module has one label, which most of its
    members carry, and edges fall inside modules. Features are a noisy mix of the labels.
    """
    modules = max(labels, nodes // 20)
    frequency = 1 / np.arange(2, labels + 2)
    label_of = np.concatenate(
        [np.arange(labels), rng.choice(labels, modules - labels, p=frequency / frequency.sum())]
    )
    member = np.repeat(np.arange(nodes), rng.choice([1, 2, 3], nodes, p=[0.6, 0.3, 0.1]))
    module = rng.integers(modules, size=len(member))
    carried = np.where(rng.random(len(member)) < 0.9, label_of[module], rng.choice(label_of, len(member)))
    y = np.zeros((nodes, labels), bool)
    y[member, carried] = True

    # With memberships sorted by module, a draw within a module is a search in one running sum.
    order = np.argsort(module, kind="stable")
    member, module = member[order], module[order]
    weight = (1 + rng.pareto(1.6, nodes)).clip(max=nodes**0.5)[member]
    total = np.concatenate([[0], weight.cumsum()])
    bounds = total[np.searchsorted(module, np.arange(modules + 1))]
    first = np.searchsorted(total, rng.uniform(0, total[-1], edges), "right") - 1
    second = (
        np.searchsorted(total, rng.uniform(bounds[module[first]], bounds[module[first] + 1]), "right") - 1
    )

    x = rng.standard_normal((nodes, features), np.float32)
    mix = rng.normal(0, 1.2 / features**0.5, (labels, features)).astype(np.float32)
    x += sp.csr_array(y, dtype=np.float32) @ mix  # a dense product adds in an order that depends on the CPU
    return np.column_stack([member[first], member[second]]), x, y


def digits() -> Graph:
    """scikit-learn's handwritten digits, each joined to its 10 nearest images."""
    from sklearn.datasets import load_digits
    from sklearn.metrics import euclidean_distances

    pixels, classes = load_digits(return_X_y=True)
    distances = euclidean_distances(pixels, squared=True)  # whole numbers, so there are exact ties
    np.fill_diagonal(distances, np.inf)
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :10]
    return Graph.build(
        (f"image {i}" for i in range(len(pixels))),
        np.column_stack([np.repeat(np.arange(len(pixels)), 10), nearest.ravel()]),
        pixels / 16,
        np.eye(10, dtype=bool)[classes],
        (f"Digit {c}" for c in range(10)),
    )

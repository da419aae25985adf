"""A list's shortlist beside its plain ranking, on held-out members, and how often random lists get modules.

GIBCORE_NETWORKS must name a folder with human/{interactome.tsv.gz,diseases.gmt} and the files of `ranking`.
The settings were chosen on the even-numbered labels of each dataset. These lists come from the odd ones.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import gibcore
from benchmarks.list_verdicts import rankings
from benchmarks.ranking import import_yeast
from gibcore.errors import GibError

DISEASE_GENES, SPLITS = range(30, 401), 2  # each such disease is split so often, with a third held out
MERGED, DRAWN, FEWEST = 100, (30, 15, 15), 40  # lists, their members from each label, and a label's nodes
RANDOM, RANDOM_SIZES = 100, (20, 50, 100)
TOPS = (20, 100)
Case = tuple[np.ndarray, list[np.ndarray]]  # the visible members, and those held out of each source
Row = dict[str, Any]


def run(device: str) -> Iterator[Row]:
    if not (yeast := import_yeast()):
        raise GibError("Set GIBCORE_NETWORKS to the folder with human/ and yeast/.")
    folder = Path(os.environ["GIBCORE_NETWORKS"]) / "human"
    gibcore.import_graph("human", folder / "interactome.tsv.gz", folder / "diseases.gmt", replace=True)
    rng = np.random.default_rng(2)
    yield from compared("human", list(diseases(odd_labels("human"), rng)))
    for dataset in yeast:
        yield from compared(dataset, list(merged(odd_labels(dataset), rng)))
    for dataset in ("human", "string"):
        yield from on_random_lists(dataset, rng)


def odd_labels(dataset: str) -> list[np.ndarray]:
    graph = gibcore.load(dataset)
    return [np.flatnonzero(label & ~graph.blank) for label in graph.labels.T[1::2]]


def diseases(labels: list[np.ndarray], rng: np.random.Generator) -> Iterator[Case]:
    for genes in [each for each in labels if len(each) in DISEASE_GENES] * SPLITS:
        visible, held_out = np.split(rng.permutation(genes), [2 * len(genes) // 3])
        yield visible, [held_out]


def merged(labels: list[np.ndarray], rng: np.random.Generator) -> Iterator[Case]:
    """Samples of two labels, or of three. The rest of each label is held out."""
    labels = [each for each in labels if len(each) >= FEWEST]
    for number in range(MERGED):
        sources = [labels[k] for k in rng.choice(len(labels), 2 + number % 2, replace=False)]
        samples = [rng.choice(each, size, replace=False) for each, size in zip(sources, DRAWN, strict=False)]
        visible = np.unique(np.concatenate(samples))
        yield visible, [np.setdiff1d(each, visible) for each in sources]


def compared(dataset: str, cases: list[Case]) -> Iterator[Row]:
    """Means over the lists that have modules. Any other list's shortlist is its plain ranking."""
    plain, shortlist = [], []
    for ranking, (_, held_out) in zip(rankings(dataset, [each[0] for each in cases]), cases, strict=True):
        if len(ranking.modules()):
            plain.append(found(ranking.top(max(TOPS)), held_out))
            shortlist.append(found(ranking.shortlisted(max(TOPS)), held_out))
    before, after = pd.DataFrame(plain), pd.DataFrame(shortlist)
    for measure in before:
        yield {
            "on": f"{dataset}, {len(before)} of {len(cases)} lists have modules",
            "what": measure,
            "plain": before[measure].mean(),
            "shortlist": after[measure].mean(),
            "gain": (after - before)[measure].mean(),
            "standard error": (after - before)[measure].sem(),
        }


def found(order: np.ndarray, held_out: list[np.ndarray]) -> dict[str, float]:
    hits = np.array([np.isin(order, each) for each in held_out])
    counts = {f"held-out members in the top {top}": hits[:, :top].any(axis=0).sum() for top in TOPS}
    return counts | {f"every source is in the top {TOPS[0]}": float(hits[:, : TOPS[0]].any(axis=1).all())}


def on_random_lists(dataset: str, rng: np.random.Generator) -> Iterator[Row]:
    graph = gibcore.load(dataset)
    for kind, weight in (("uniform random lists", graph.degree > 0), ("random lists of hubs", graph.degree)):
        sizes, chance = np.resize(RANDOM_SIZES, RANDOM), weight / weight.sum()
        lists = [rng.choice(graph.num_nodes, size, replace=False, p=chance) for size in sizes]
        fired = sum(len(each.modules()) > 0 for each in rankings(dataset, lists))
        yield {"on": f"{dataset}, {fired} of {RANDOM} lists have modules", "what": kind}

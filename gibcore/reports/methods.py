"""A run's methods paragraph. Each sentence is written only if the run's record bears it out."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from gibcore.graph.splits import Part
from gibcore.models import registry
from gibcore.reports import inputs
from gibcore.reports.document import counted, in_a_row

if TYPE_CHECKING:
    from gibcore.runs.store.stored import StoredRun

_GCN = "graph convolutional network (Kipf and Welling, 2017)"
# Each completes “The method was …”. What stands in brackets is a key of `references.WORKS`.
DESCRIPTIONS = {
    "mlgib": "MLGIB, the multi-label graph information bottleneck (see the MLGIB paper)",
    "sgib": "SGIB, the self-supervised graph information bottleneck (see the SGIB paper)",
    "vote": "a neighbour vote: the share of a node's training neighbours that carry each label",
    "propagation": "label propagation (Zhou et al., 2004)",
    "walk": "a random walk with restart from each label's members",
    "adjacency": "a logistic regression on the rows of the adjacency matrix (Liu et al., 2020)",
    "logistic": "a logistic regression on each node's inputs",
    "mlp": "a multilayer perceptron on each node's inputs",
    "gcn": f"a {_GCN}",
    "gcn-reliability": f"a {_GCN} that discounts edges which look random",
    "gat": "a graph attention network (Veličković et al., 2018)",
    "gib": "GIB-Cat, a graph information bottleneck (Wu et al., 2020), on first neighbours only",
    "dgi": "Deep Graph Infomax (Veličković et al., 2019)",
    "dgi-dropedge": "Deep Graph Infomax (Veličković et al., 2019)",
    "grace": "GRACE (Zhu et al., 2020)",
    "corgcn": "CorGCN (Bei et al., 2025)",
    "fosr": f"a {_GCN}, after rewiring by FoSR (Karhadkar et al., 2023)",
    "sdrf": f"a {_GCN}, after rewiring by SDRF (Topping et al., 2022)",
    "borf": f"a {_GCN}, after rewiring by BORF (Nguyen et al., 2023)",
    "chebnet": "ChebNet (Defferrard et al., 2016)",
    "monet": "MoNet (Monti et al., 2017)",
    "gmi": "GMI (Peng et al., 2020)",
    "gca": "GCA (Zhu et al., 2021)",
    "gic": "Graph InfoClust (Mavromatis and Karypis, 2021)",
    "mvgrl": "MVGRL (Hassani and Khasahmadi, 2020)",
    "gae": "a graph auto-encoder (Kipf and Welling, 2016)",
    "vgae": "a variational graph auto-encoder (Kipf and Welling, 2016)",
    "deepwalk": "DeepWalk (Perozzi et al., 2014), with negative sampling (Mikolov et al., 2013)",
    "kmeans": "k-means clustering",
    "spectral": "spectral clustering (Ng et al., 2001)",
}


def sentences(run: StoredRun) -> list[str]:
    """Some may be empty."""
    scoring = [*_split(run), *_scoring(run)] if run.has("predictions") else []
    return [
        f"The analysis used GIB Studio {run.spec.release}, with seed {run.spec.seed}.",
        *_data(run),
        *_model(run),
        _training(run),
        *scoring,
    ]


def settings_in_effect(run: StoredRun) -> dict[str, Any]:
    if run.method not in registry.BUILT_IN:
        return run.settings
    model = registry.BUILT_IN[run.method].model_for(
        registry.stored_preset(run.method, run.preset, run.settings)
    )
    unused = model.settings.model_construct(**run.settings).unused()  # unchecked, since the run may be old
    return {key: value for key, value in run.settings.items() if key not in unused}


def _data(run: StoredRun) -> list[str]:
    graph, added = run.graph, len(run.array("added_edges"))
    kind, labelled = "classes" if graph.single_label else "labels", counted(int(graph.labelled.sum()), "node")
    return [
        inputs.sentence(graph),
        f"Of the edges, {added:,} were added at random as a test of robustness." * bool(added),
        f"The {kind}, {graph.num_labels:,} in all, are known for {labelled}." * bool(graph.num_labels),
        "They were passed up an ontology." * (graph.ontology is not None),
    ]


def _model(run: StoredRun) -> list[str]:
    if run.method not in DESCRIPTIONS:
        return [f"The method was {run.kind.title}, which is not part of GIB Studio."]
    settings, found = run.settings, [f"The method was {DESCRIPTIONS[run.method]}."]
    if run.method == "mlgib":
        found += _mlgib(run)
    elif run.kind.label_free:
        found += _label_free(run)
    additive = "explanations" in run.kind.abilities  # its own sentence covers its inputs
    if settings.get("inputs") == "rich" and not (run.kind.label_free or additive):
        found.append(
            "Its inputs were GIB Studio's own: they include the graph's structure, the training labels "
            "of other nodes, and a base predictor fitted to them."
        )
    if shape := _shape(run):
        found.append(f"The model had {shape}.")
    return found


def _mlgib(run: StoredRun) -> list[str]:
    settings = run.settings
    if registry.stored_preset(run.method, run.preset, settings) == "paper":
        variant = "It follows GIB Studio's reading of the published model."
    else:
        variant = (
            "It was GIB Studio's variant, and not the published model: it starts from a ridge regression, "
            "and each logit is an exact sum of parts."
        )
    switches = {"aib": "the selection of neighbours", "hib": "the noise on messages"}
    off = [words for key, words in switches.items() if not settings.get(key, True)]
    return [variant, f"The run left out {in_a_row(off)}." * bool(off)]


def _label_free(run: StoredRun) -> list[str]:
    settings, has_features = settings_in_effect(run), run.graph.features is not None
    found = ["No label took part in making the embedding."]
    rich = settings.get("inputs") == "rich"
    if rich:
        source = "components of the scaled features" if has_features else "positional encodings"
        found.append(f"Its inputs were {source}.")
    elif "inputs" in settings and not has_features:
        found.append("Its inputs were random features.")
    if share := settings.get("drop_edges"):
        found.append(f"In training, about {share:.0%} of the edges were dropped (Rong et al., 2020).")
    steps = ["smoothed over close and similar nodes"] * bool(settings.get("smoothing"))
    steps += ["joined with each node's own features"] * bool(settings.get("blend") and rich and has_features)
    if steps:
        found.append(f"Beyond the published method, the embedding was {in_a_row(steps)}.")
    return found


def _shape(run: StoredRun) -> str:
    settings = settings_in_effect(run)
    parts = [counted(settings["layers"], "layer")] if settings.get("layers") else []
    if "beta" in settings:
        parts.append(f"a bottleneck weight of β = {settings['beta']:g}")
    if "walk_length" in settings:
        parts += [f"walks of {settings['walk_length']} nodes", f"a window of {settings['window']}"]
    return in_a_row(parts)


def _training(run: StoredRun) -> str:
    if run.spec.source:
        return f"Its weights are those of run {run.spec.source}, and were applied here with no training."
    if not (epochs := run.summary["epochs"]):
        return ""
    verb = "was stopped after" if run.summary["stopped"] else "ran for"
    validated = not run.kind.label_free and "val_bce" in run.summary["best"]
    why = ", which scored best on the validation nodes," * (validated and epochs > 1)
    return f"Training {verb} {counted(epochs, 'epoch')}, and epoch {run.summary['best_epoch']}{why} was kept."


def _split(run: StoredRun) -> list[str]:
    counts = np.bincount(run.array("split"), minlength=len(Part))
    parts = "{:,} training, {:,} validation and {:,} test nodes".format(*counts[Part.TRAIN :])
    if run.spec.source:
        return [f"There were {parts}; nodes of the earlier run kept their part."]
    how = "The dataset's own split gave" if run.graph.split is not None else "A random split gave"
    rate = run.settings.get("label_rate", 1)
    blank = int((run.graph.labelled & run.graph.blank & (run.array("split") == Part.NONE)).sum())
    return [
        f"{how} {parts}" + f", after only {100 * rate:g}% of the training nodes were kept" * (rate < 1) + ".",
        f"It left out {counted(blank, 'labelled node')} with neither edges nor features." * bool(blank),
    ]


def _scoring(run: StoredRun) -> list[str]:
    tested = bool((run.array("split") == Part.TEST).any())
    return [
        "Labels were predicted by a logistic regression on the fixed embedding." * run.kind.label_free,
        "The test nodes' labels played no part in the predictions that were scored."
        * (tested and run.method in DESCRIPTIONS),  # a user's own method could read them
        "The control is a ridge regression on each node's own degree and any features." * run.has("control"),
        "Each label's AUC was compared with its controls' by a paired test (DeLong et al., 1988), with no "
        "correction for the number of labels." * tested,
        "Candidates come from a final pass that uses all known labels, but never the one predicted."
        if run.has("final")
        else "Candidates come from the predictions that were scored.",
        "That pass includes a ridge regression on a node's other labels (Steck, 2019)."
        * run.has("missing_mix"),
    ]

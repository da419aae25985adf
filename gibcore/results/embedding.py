"""What a run's embedding is made of, in words."""

import numpy as np

from gibcore.models.registry import BUILT_IN
from gibcore.results.output import Output

FROM_TRAINING_LABELS = "The training labels have shaped it, so classes tend to lie apart."
BESIDE_PREDICTIONS = "its predicted label probabilities, which weigh most"


def made_of(run: Output) -> str:
    width = run.as_kept("embeddings").shape[1]
    return f"A node's embedding has {width:,} number{'s' * (width != 1)}: {_contents(run)}"


def _contents(run: Output) -> str:
    if _is_the_predictions(run):
        return f"its predicted probability of each label, and nothing else. {FROM_TRAINING_LABELS}"
    if run.method not in BUILT_IN:
        return f"what the code of {run.kind.title} returns for it."
    if run.summary.get("format", 0) < 3:
        return f"what an earlier release of {run.kind.title} stored for it."
    if run.kind.label_free:
        return f"{_label_free(run)}. No label has shaped it."
    return f"{_supervised(run)}. {FROM_TRAINING_LABELS}"


def _is_the_predictions(run: Output) -> bool:
    if run.kind.label_free or not run.has("predictions"):
        return False
    return np.array_equal(run.as_kept("embeddings")[:100], run.array("predictions")[:100])


def _supervised(run: Output) -> str:
    if "explanations" in run.kind.abilities:
        features = ", features" * (run.graph.features is not None)
        return (
            f"the main components of the model's inputs (degree{features} and neighbourhood), beside "
            f"{BESIDE_PREDICTIONS}. It is no hidden layer"
        )
    state = "the network's last hidden state"
    return f"{state}, beside {BESIDE_PREDICTIONS}" if run.settings["inputs"] == "rich" else state


def _label_free(run: Output) -> str:
    settings, has_features = run.settings, run.graph.features is not None
    if run.method == "spectral":
        return "its direction in the leading eigenvectors of the graph, which use no features"
    if run.method == "deepwalk":
        return "a vector that is learned to predict the nodes near it on random walks, which use no features"
    rich = settings["inputs"] == "rich"
    inputs = "features" if has_features else "position in the graph" if rich else "random stand-in features"
    if run.method == "kmeans":
        return f"the main components of its {inputs}"
    text = f"what the encoder makes of its {inputs} and its neighbours'"
    if settings.get("smoothing"):
        text += ", averaged over close and similar nodes"
    if settings.get("blend") and rich and has_features:
        text += ", beside a summary of its wider region and its own features"
    return text

"""The ways to colour nodes in a projection."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from streamlit.delta_generator import DeltaGenerator

from gibcore.evaluation import node_types
from gibcore.evaluation.labels import node_errors
from gibcore.graph.splits import part_names
from gibcore.runs.results import Run
from gibcore.ui.common import label_picker, pickers, states

SEVERAL, UNLABELLED, LACKING, NONE = "Several labels", "Unlabelled", "Lacks it", "No label"
OTHER_TYPE, OTHER_VALUES, NO_VALUE = "Another type", "Other values", "No value"
COLUMN = "Column: "  # then its name in the user's table
MOST_VALUES = 20  # of a column, that get a colour of their own
FEW_NUMBERS = 2  # a column with no more is drawn as categories
SKEWED = 20  # with a top that is so many times its median, a column is coloured by its logarithm
# One grey at several opacities recedes on a light page and on a dark one.
BACKGROUND = {SEVERAL: 0.65, LACKING: 0.5, NONE: 0.4, UNLABELLED: 0.27, "unlabelled": 0.27}
BACKGROUND |= {OTHER_VALUES: 0.65, OTHER_TYPE: 0.27, NO_VALUE: 0.27}


@dataclass(frozen=True)
class Colouring:
    by: str
    label: str
    clusters: int

    def of(self, run: Run, nodes: np.ndarray) -> pd.Series:
        """A category or a number for each node, named for the legend. NaN where there is none."""
        graph, by = run.graph, self.by
        if by not in options(run) or (
            by in ("One label", "Probability") and self.label not in graph.label_names
        ):
            by = options(run)[0]  # a second run, of another kind
        if by.startswith(COLUMN):
            return _of_column(graph.node_columns[by.removeprefix(COLUMN)].iloc[nodes].reset_index(drop=True))
        if by == "Node type":
            return _of_column(pd.Series(graph.node_types).iloc[nodes].reset_index(drop=True))
        if by == "Cluster":
            names = [f"Cluster {i}" for i in range(self.clusters)]
            return pd.Series(pd.Categorical.from_codes(run.clusters(self.clusters)[nodes], names))
        if by == "Degree":
            return pd.Series(np.log10(graph.degree[nodes] + 1), name="log₁₀(1 + neighbours)")
        if by == "Split":
            parts = part_names(run.array("split")[nodes], graph.labelled[nodes])
            return pd.Series(pd.Categorical(parts, ["train", "val", "test", "unused", "unlabelled"]))
        if by == "Error":
            return pd.Series(
                node_errors(graph, run.array("predictions"), nodes), name="Largest error over the labels"
            )
        if by == "Probability":
            column = graph.label_names.index(self.label)
            title = f"Probability of {graph.label_titles[column]}"
            return pd.Series(run.probabilities((nodes, column)), name=title).where(
                node_types.may_have(graph, nodes, column)
            )
        if by == "One label":
            column = graph.label_names.index(self.label)
            names = [f"Has {graph.label_titles[column]}", LACKING]
            codes = np.where(graph.labels[nodes, column], 0, 1)
            alike = node_types.may_have(graph, nodes, column)
        else:
            # The space keeps a user's label apart from the three groups that we name.
            names, count = (
                [*(f"{name} " for name in graph.label_titles), SEVERAL, NONE],
                graph.labels[nodes].sum(axis=1),
            )
            codes = np.select(
                [count == 1, count > 1], [graph.labels[nodes].argmax(axis=1), len(names) - 2], len(names) - 1
            )
            alike = node_types.labelled_types(graph)[nodes]
        codes = np.select([~alike, ~graph.labelled[nodes]], [len(names) + 1, len(names)], codes)
        return pd.Series(pd.Categorical.from_codes(codes, [*names, UNLABELLED, OTHER_TYPE]))


def _of_column(values: pd.Series) -> pd.Series:
    """Numbers as they are, dates as years, and all else as its commonest values."""
    if pd.api.types.is_datetime64_any_dtype(values):
        day = values.dt.day_of_year - 1 + (values - values.dt.normalize()) / pd.Timedelta(days=1)
        return (values.dt.year + day / (365 + values.dt.is_leap_year)).rename(f"{values.name} (year)")
    if pd.api.types.is_numeric_dtype(values) and values.nunique() > FEW_NUMBERS:
        numbers = values.astype(float)
        if numbers.min() >= 0 and numbers.quantile(0.99) > SKEWED * max(numbers.median(), 1):
            return np.log10(1 + numbers).rename(f"log₁₀(1 + {values.name})")
        return numbers
    counts = values.value_counts()
    common = counts.index[counts > 0][:MOST_VALUES]
    codes = common.get_indexer(values)
    codes = np.select([values.isna(), codes < 0], [len(common) + 1, len(common)], codes)
    names = [f"{value} " for value in common]  # the space keeps them apart from the groups that we name
    return pd.Series(pd.Categorical.from_codes(codes, [*names, OTHER_VALUES, NO_VALUE]))


def options(run: Run) -> list[str]:
    labelled, predicted = run.graph.num_labels > 0, run.has("predictions")
    return [
        *["Class", "One label"] * labelled,
        *["Probability", "Error"] * predicted,
        "Cluster",
        "Degree",
        *["Split"] * labelled,
        *["Node type"] * (run.graph.node_types is not None),
        *(f"{COLUMN}{name}" for name in run.graph.node_columns),
    ]


def choose(run: Run, state: states.Embeddings, bar: DeltaGenerator) -> Colouring:
    mostly_several = (run.graph.labels[:5000].sum(axis=1) > 1).sum() > run.graph.labelled[:5000].sum() / 2
    usual = "Cluster" if mostly_several else None  # by class they would be a grey cloud
    state = state.among("colour", options(run), usual)
    bar.selectbox("Colour by", options(run), width=170, **state.bind("colour"))
    by_label = state.colour in ("One label", "Probability")
    label = label_picker.choose(bar, run.graph) if by_label else state.label
    with bar:
        return Colouring(state.colour, label, pickers.clusters(run, state))

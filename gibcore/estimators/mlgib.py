"""MLGIB as an estimator."""

from collections.abc import Hashable
from typing import Any

import pandas as pd

from gibcore.estimators.base import Estimator
from gibcore.figures.figure import Figure
from gibcore.results import figures, known_members


class MLGIB(Estimator):
    """Predicts the labels of a graph's nodes, and shows which neighbours each prediction rests on.

    A node may have one label or several. Nodes without any are predicted, but never trained on or scored.

    Args:
        preset: `default` for our model, or `paper` for the published one, which has no explanations.
        seed: Decides the split into training, validation and test nodes, and every random draw.
        device: `auto`, `cpu`, `cuda` or `cuda:N`. `auto` takes a GPU if there is one.
        **settings: Changes to the preset, such as `epochs`, `layers` or `beta`. The command
            `gibcore settings mlgib` lists them all.

    Attributes:
        labels_: The names of the labels, as text.
        metrics_: Held-out scores, as in `metrics_["test"]["macro_auc"]`.
        history_: A data frame with a row for each epoch.
        node_ids_: The nodes, as they were given. They index every result.
        report_: What was understood of the graph and its tables, as `import_graph` reports it.
        results_: Every table that a stored run has, with the ids as text.

    Example:
        >>> import gibcore, networkx as nx
        >>> G = nx.karate_club_graph()
        >>> model = gibcore.MLGIB().fit(G, labels=nx.get_node_attributes(G, "club"))
        >>> model.predict_proba().shape
        (34, 2)
        >>> why = model.explain(33, "Officer")
    """

    def __init__(
        self, *, preset: str = "default", seed: int = 0, device: str = "auto", **settings: Any
    ) -> None:
        super().__init__("mlgib", preset=preset, seed=seed, device=device, **settings)

    @property
    def labels_(self) -> list[str]:
        return list(self._fitted.graph.label_names)

    def predict_proba(self) -> pd.DataFrame:
        """The probabilities behind the candidates: a row for each node, and a column for each label.

        They come from the final pass, which also reads the labels of the validation and test nodes, and each
        node's other labels. Judge the model by `metrics_`, for which those were held out.
        """
        return pd.DataFrame(self._fitted.probabilities(), self.node_ids_, self.labels_, copy=True)

    def candidates(
        self,
        label: Hashable,
        most: int | None = None,
        unlabelled_only: bool = False,
        *,
        among: str = "all",
        ranges: bool = False,
    ) -> pd.DataFrame:
        """The nodes that are not known to carry a label, most probable first.

        If nodes have types, only those of the label's known members are listed.

        Args:
            label: One of `labels_`.
            most: How many to list. By default, all.
            unlabelled_only: Leave out the nodes that have other labels.
            among: `all` nodes, or only the `labelled` or the `unlabelled`.
            ranges: Add each node's `best_rank` and `worst_rank` over repeats with fewer labels. The first
                time, this takes about half as long as `fit`.

        Returns:
            Each `node` with its `probability`, its calibrated `chance`, and the `expected_hits` so far.
            A chance assumes that a fifth of the labelled nodes' true labels are missing.
        """
        table = self._fitted.candidates(str(label), most, unlabelled_only, among=among, ranges=ranges)
        return self._with_own_ids(table)

    def explain(self, node: Hashable, label: Hashable) -> pd.DataFrame:
        """What made one prediction.

        Args:
            node: Its id, or a name or alias.
            label: One of `labels_`.

        Returns:
            A row for each `part`, with its `source` and `contribution`. A part is the `prior`, a `feature`
            column, another `label` that it has, a `neighbour`, or the rest of its `own` part: its degree, and
            its weakest columns. The contributions add up to the logit of its probability in `predict_proba`.
        """
        return self._with_own_ids(self._fitted.explain(self._text_id(node), str(label)))

    def column_importance(self, label: Hashable) -> pd.DataFrame:
        """Which columns of the features drive a label's predictions, with the strongest first.

        Returns:
            Each `column` with its mean contribution to the logit of the label's `members` and of the labelled
            `others`, and its `importance`: their mean size, with both groups counting alike.
        """
        return self._fitted.column_importance(str(label))

    def members_behind(
        self, node: Hashable, label: Hashable, neighbours: int = known_members.NEIGHBOURS
    ) -> pd.DataFrame:
        """The label's known members behind one prediction, such as the films behind a film's users.

        Args:
            node: Its id, or a name or alias.
            label: One of `labels_`.
            neighbours: How many to follow, of those that raise the node's logit most.

        Returns:
            A row for each path from a `member` through a `neighbour`. `neighbour_contribution` is that of
            `explain`. `member_contribution` is what the member added to the neighbour's own logit, one layer
            earlier. It is no part of a sum that gives the first.
        """
        table = self._fitted.members_behind(self._text_id(node), str(label), neighbours)
        return table.assign(**{end: self._own_ids(table[end]) for end in ("neighbour", "member")})

    def plot(self, node: Hashable, label: Hashable) -> Figure:
        """A figure of the neighbours that add most to, or take most from, one prediction.

        If most neighbours are of a type that the label is not about, the known members behind them are drawn.
        It shows itself in a notebook, and its `save(path)` writes SVG or GraphML.
        """
        from gibcore.results import explanations  # late, since it loads PyTorch

        results, text = self._fitted, self._text_id(node)
        number, column = results.graph.number_of(text), results.label_number(str(label))
        if known_members.through_other_type(results.graph, number, column):
            return known_members.figure(explanations.of(results, number, column))
        return figures.explanation(results, text, str(label))

    def _text_id(self, node: Hashable) -> str:
        ids = self._fitted.graph.node_ids
        return ids[self.node_ids_.get_loc(node)] if node in self.node_ids_ else str(node)

    def _own_ids(self, ids: pd.Series) -> pd.Index:
        return self.node_ids_[self._fitted.graph.node_ids.get_indexer(ids)]

    def _with_own_ids(self, table: pd.DataFrame) -> pd.DataFrame:
        table, ids = table.reset_index(drop=True), self._fitted.graph.node_ids
        table["node"] = self._own_ids(table["node"])
        if "source" in table:
            numbers = ids.get_indexer(table["source"].where(table["part"] == "neighbour"))
            # As objects, or the gaps would turn integers into floats.
            own = pd.Series(self.node_ids_[numbers], dtype=object)
            table["source"] = own.where(numbers >= 0, table["source"].astype(object))
        return table

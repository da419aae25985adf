"""Every table of a fitted model. Estimators and stored runs both get theirs from here."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gibcore.errors import GibError, unknown
from gibcore.evaluation import (
    candidates,
    clusters,
    labels,
    networks,
    node_types,
    projection,
    slices,
    transfer,
    trust,
)
from gibcore.evaluation.candidates import NEW_LABELS
from gibcore.evaluation.edges import smallest
from gibcore.graph.graph import Graph
from gibcore.graph.splits import Part, part_names
from gibcore.results import known_members
from gibcore.results.output import Output

LISTED = 100
MISSING = (
    "missing_ap",
    "missing_ap_network",
    "missing_ap_chance",
)  # each label's scores on hidden annotations


class Results(Output):
    """In the tables, `node` is the user's id as text, with any `name` beside it."""

    _repeats: np.ndarray | None = None

    @property
    def metrics(self) -> dict[str, dict[str, Any]]:
        """Scores on the `val` and `test` nodes."""
        return self.summary["metrics"]

    def embeddings(self) -> pd.DataFrame:
        """Columns `node, z0, z1, …`."""
        z = self.array("embeddings")
        return pd.concat([self.graph.table(), pd.DataFrame(z).add_prefix("z")], axis=1)

    def predictions(self, labels: str = "train") -> pd.DataFrame:
        """Columns `node, split`, then a probability for each label.

        With `labels="train"` they are the held-out ones that were scored, and with `"all"` the final pass's.
        """
        if labels not in ("train", "all"):
            raise unknown("value of labels", labels, ("train", "all"))
        if labels == "all":
            self.require("final")
        graph = self.graph
        front = graph.table().assign(split=part_names(self.array("split"), graph.labelled))
        names = [f"{name} (label)" if name in front else name for name in graph.label_names]
        values = (
            self.array("predictions").astype(np.float32, copy=False)
            if labels == "train"
            else self.probabilities()
        )
        return pd.concat([front, pd.DataFrame(values, columns=names)], axis=1)

    def edges(self) -> pd.DataFrame:
        """Columns `source, target, layer, probability, variance`. A node's own share has source = target.

        Then come `random`, if random edges were added, and what the graph knows about each edge.
        """
        values, every = self.edge_values, np.arange(self.array("probability").shape[1])
        unwanted = ["uniform", *["random"] * (self.settings["added_edges"] == 0)]
        attributes = values.attributes(every)
        layers = [
            values.at(every, layer).drop(columns=unwanted).join(attributes)
            for layer in range(1, values.layers + 1)
        ]
        return values.named(pd.concat(layers, ignore_index=True))

    def label_scores(self) -> pd.DataFrame:
        """For each label: test AUC and AP, cross-validated AUC, and verdicts against two rivals.

        These are the neighbour vote and a control without edges. A run that has no control leaves it empty.
        """
        table = self.cached("label-table", self._label_table)
        table = table.assign(
            **{name: self.array(f"label_{name}") for name in MISSING if self.has(f"label_{name}")}
        )
        about = self.graph.names.labels
        return table.assign(description=[about.get(name, "") for name in table["label"]]) if about else table

    def doubts(self) -> list[str]:
        """Reasons not to trust the predictions, as the test nodes show them."""

        def find() -> pd.DataFrame:
            return pd.DataFrame({"doubt": transfer.doubts(*self._scored, self._control)}, dtype="str")

        return self.cached("doubts", find)["doubt"].tolist()

    def candidates(
        self,
        label: str | None = None,
        most: int | None = None,
        unlabelled_only: bool = False,
        *,
        among: str = "all",
        ranges: bool = True,
    ) -> pd.DataFrame:
        """Nodes not known to carry `label`, most probable first. With no label, the best 100 of each.

        They are `among` all nodes, the `labelled` or the `unlabelled`. `unlabelled_only` means the last.
        If nodes have types, only those of the label's known members are listed.
        `chance` is how likely the node truly has the label, if a fifth of the labelled nodes' labels are
        missing. `expected_hits` adds the chances up, down to that row.
        The first call for rank `ranges` takes about half as long as the training did.
        """
        among = "unlabelled" if unlabelled_only else among
        if most is not None and most < 1:
            raise GibError(f"Ask for at least 1 candidate, not {most}.")
        if label is not None:
            return self._candidates(self.label_number(label), most, among, ranges)
        self.array("predictions")
        tables = [self._candidates(c, most or LISTED, among, ranges) for c in range(self.graph.num_labels)]
        counts = [len(part) for part in tables]
        names = self.graph.label_table(np.repeat(np.arange(len(counts)), counts))
        return names.join(pd.concat(tables, ignore_index=True))

    @property
    def has_rank_ranges(self) -> bool:
        return self.has("repeats") or ("rank ranges" in self.kind.abilities and not self.lacks("model"))

    def repeats(self, progress: Callable[[float], None] = lambda share: None) -> np.ndarray:
        """(repeats, N, C) the logits behind the rank ranges. They are made when first asked for, and kept."""
        if self.has("repeats"):  # up to format 3, every run made them
            return self.array("repeats")

        def make() -> pd.DataFrame:
            from gibcore.results import model  # late, since it loads PyTorch

            return pd.DataFrame({"logit": model.repeats(self, progress).ravel()})

        if self._repeats is None:
            logits = self.cached("repeats", make)["logit"].to_numpy()
            self._repeats = logits.reshape(-1, *self.graph.labels.shape)
        return self._repeats

    def new_labels(self, node: object, top: int = NEW_LABELS) -> pd.DataFrame:
        """A node's `top` most probable labels that it is not known to have, each with its `probability`.

        An ontology's term gives way to a more specific one that is at least half as probable.
        """
        if top < 1:
            raise GibError(f"Ask for at least 1 label, not {top}.")
        number = self.graph.number_of(str(node))
        probability = self.probabilities(number)
        found = candidates.new_labels(self.graph, number, probability, top)
        return self.graph.label_table(found).assign(probability=probability[found])

    def explain(self, node: object, label: str) -> pd.DataFrame:
        """Columns `node, label, part, source, contribution`, which add up to the node's final logit."""
        return self._explained(label, self.graph.number_of(str(node)))

    def explanations(self, label: str) -> pd.DataFrame:
        """`explain` for every node."""
        return self._explained(label, None)

    def column_importance(self, label: str) -> pd.DataFrame:
        """What each `column` of a node's own features adds to a label's logit, with the strongest first.

        `members` and `others` are its mean contributions for the label's members and for the other labelled
        nodes. `importance` is their mean size, with both groups counting alike.
        """
        from gibcore.results import explanations  # late, since it loads PyTorch

        return explanations.columns(self, self.label_number(label))

    def members_behind(
        self, node: object, label: str, neighbours: int = known_members.NEIGHBOURS
    ) -> pd.DataFrame:
        """The label's known members that lie behind the `neighbours` which raise a node's logit most.

        A row is a path from a `member` through a `neighbour`. `neighbour_contribution` is what the neighbour
        adds to the node's logit. `member_contribution` is what the member added to the neighbour's logit, one
        layer earlier, and is empty if the neighbour relays nothing. The one is no sum of the other.
        """
        from gibcore.results import explanations  # late, since it loads PyTorch

        if neighbours < 1:
            raise GibError(f"Ask for at least 1 neighbour, not {neighbours}.")
        why = explanations.of(self, self.graph.number_of(str(node)), self.label_number(label))
        paths = known_members.table(why, neighbours)
        steps = [
            self.graph.table(paths[end].to_numpy(), end)
            .reset_index(drop=True)
            .join(paths[f"{end}_contribution"])
            for end in ("neighbour", "member")
        ]
        return pd.concat(steps, axis=1)

    def nearest(self, node: object, most: int = 10) -> pd.DataFrame:
        """The nodes of its own type that are most like `node`, with their cosine `similarity`.

        It is indexed by node number.
        """
        if most < 1:
            raise GibError(f"Ask for at least 1 node, not {most}.")
        graph, number = self.graph, self.graph.number_of(str(node))
        # Nodes of which nothing is known all get the same embedding, which is no likeness.
        left_out = graph.blank | ~graph.of_same_type(np.array([number]))
        nodes, similarity = projection.nearest(self.array("embeddings"), number, left_out, most)
        return graph.table(nodes).assign(similarity=similarity)

    def networks(self) -> pd.DataFrame:
        """For each label and network, the `lift` of members' logits through its edges, and its `share`.

        A label's shares add up to 1, or are all 0 if no network clearly helps it.
        """
        lift, graph = self.array("network_lift"), self.graph
        index = pd.MultiIndex.from_product([graph.label_names, list(graph.edge_attributes.networks)])
        share = networks.shares(self._credited_lift())
        table = pd.DataFrame({"lift": lift.T.ravel(), "share": share.T.ravel()}, index)
        return table.rename_axis(["label", "network"]).reset_index()

    def network_shares(self) -> np.ndarray:
        """(K,) each network's share over all labels."""
        lift = self.array("network_lift").mean(axis=1).clip(min=0)
        return networks.shares(lift * self._credited_lift().any(axis=1))

    @property
    def usual_clusters(self) -> int:
        return min(max(self.graph.num_labels, 2), 12) if self.graph.num_labels else 8

    def clusters(self, k: int) -> np.ndarray:
        if self.has("clusters") and self.array("clusters").max() + 1 == k:  # those that it was scored on
            return self.array("clusters")

        def find() -> pd.DataFrame:
            return pd.DataFrame({"cluster": clusters.kmeans(self.array("embeddings"), k)})

        return self.cached(f"k-means-{k}", find)["cluster"].to_numpy()

    def slices(self) -> pd.DataFrame:
        return self.cached("slices", lambda: slices.performance(*self._scored))

    def edge_bins(self) -> pd.DataFrame:
        test = np.flatnonzero(self.array("split") == Part.TEST)
        return self.cached("edge-bins", lambda: self.edge_values.binned(test))

    def edge_extremes(self) -> pd.DataFrame:
        return self.cached("edge-extremes", self.edge_values.extremes)

    def selectivity(self) -> pd.DataFrame:
        return self.cached("selectivity", self.edge_values.selectivity_by_layer)

    def node_lists(self) -> dict[str, np.ndarray]:
        """Nodes worth a look, by the reason why."""
        table = self.cached("node-lists", self._node_lists)
        return {str(name): group["node"].to_numpy() for name, group in table.groupby("list", sort=False)}

    def cached(self, name: str, compute: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        """A table that is slow to make. A subclass may keep it."""
        return compute()

    @property
    def _scored(self) -> tuple[Graph, np.ndarray, np.ndarray]:
        return self.graph, self.array("split"), self.array("predictions")

    @property
    def _control(self) -> np.ndarray | None:
        return self.array("control") if self.has("control") else None

    @property
    def _final(self) -> labels.FinalPass | None:
        if not self.has("final"):
            return None
        # A network that reads a node's own features can learn its training nodes by heart.
        memorised = (self.array("split") == Part.TRAIN) & self.summary["facts"].get("reads_nodes", False)
        auc = self.array("label_cv_auc") if self.has("label_cv_auc") else None
        return labels.FinalPass(self.array("final"), self.array("fold"), self.graph.known & ~memorised, auc)

    def _credited_lift(self) -> np.ndarray:
        lift = self.array("network_lift")
        if not self.has("network_error"):  # earlier formats have none
            return lift.clip(min=0)
        # Edges can also just repeat what a node's own features say.
        adds_nothing = trust.graph_helps(self.metrics["test"]).grade == "nothing"
        return networks.credited(lift, self.array("network_error")) * (not adds_nothing)

    def _label_table(self) -> pd.DataFrame:
        final = self._final
        if final and "reads_nodes" in self.summary["facts"]:  # whichever it says, weights were trained
            # Even a few shared weights fit the chance patterns among the labels that they were trained on.
            final = final._replace(scored=final.scored & (self.array("split") != Part.TRAIN))
        return labels.per_label(*self._scored, final, self._control)

    @cached_property
    def _calibration(self) -> np.ndarray:
        nodes = np.flatnonzero(np.isin(self.array("split"), (Part.VAL, Part.TEST)))
        nodes = nodes[clusters.sample_rows(len(nodes), candidates.CALIBRATION_CELLS // self.graph.num_labels)]
        possible = node_types.may_have(self.graph, nodes)
        return candidates.calibration(
            self.graph.labels[nodes][possible], self.probabilities(nodes)[possible], self._missing_share
        )

    @property
    def _missing_share(self) -> float:
        return 0 if self.graph.single_label else candidates.MISSING_SHARE

    def _candidates(self, label: int, most: int | None, among: str, ranges: bool) -> pd.DataFrame:
        """Indexed by node number."""
        graph, split, held_out = self._scored
        score, truth = self.probabilities((slice(None), label)), graph.labels[:, label]
        possible = node_types.may_have(graph, labels=label)
        test = possible & (split == Part.TEST)
        eligible = candidates.eligible(graph, label, among)
        nodes = candidates.best_first(score, eligible, most)
        thresholds = score[nodes]
        if self.has("missing_mix"):  # then the held-out scores have another scale, and are matched by rank
            thresholds = np.sort(held_out[possible, label])[
                np.searchsorted(np.sort(score[possible]), thresholds)
            ]
        found = on_test = candidates.precision_at(truth[test], held_out[test, label], thresholds)
        if final := self._final:
            scored = possible & final.scored
            found = candidates.precision_at(truth[scored], score[scored], score[nodes])
        chance = score[nodes]
        if not self.has("missing_mix"):  # whose probabilities are such chances already
            chance = candidates.chance(chance, graph.labelled[nodes], self._calibration, self._missing_share)
        table = graph.table(nodes).assign(
            probability=score[nodes],
            test_precision=on_test["precision"].array,
            test_nodes=on_test["nodes"].array,
            split=part_names(split[nodes], graph.labelled[nodes]),
            precision=found["precision"].array,
            **{f"precision_{name}": found[name].array for name in ("low", "high", "nodes")},
            chance=chance,
            expected_hits=chance.cumsum(),
        )
        if ranges and self.has_rank_ranges:
            best, worst = candidates.rank_range(self.repeats()[:, :, label], eligible, nodes)
            table = table.assign(best_rank=best, worst_rank=worst)
        if graph.names.nodes is not None:
            table["description"] = graph.names.nodes["description"].array[nodes]
        return table

    def _explained(self, label: str, node: int | None) -> pd.DataFrame:
        from gibcore.results import explanations  # late, since it loads PyTorch

        graph, found = self.graph, explanations.table(self, self.label_number(label), node)
        table = (
            graph.table(found["node"].to_numpy())
            .reset_index(drop=True)
            .assign(label=graph.label_names[self.label_number(label)], part=found["part"])
        )
        source, part = found["source"].to_numpy(), found["part"]
        neighbours = graph.table(np.where(part == "neighbour", source, 0), "source").reset_index(drop=True)
        table = table.join(neighbours.where(part == "neighbour"))
        columns = explanations.column_names(graph)
        names = {"label": (graph.label_names, graph.label_titles), "feature": (columns, columns)}
        for kind, (ids, titles) in names.items():
            table.loc[part == kind, "source"] = pd.Index(ids)[source[part == kind]]
            if "source_name" in table:
                table.loc[part == kind, "source_name"] = pd.Index(titles)[source[part == kind]]
        return table.assign(contribution=found["contribution"])

    def _node_lists(self) -> pd.DataFrame:
        graph, lists = self.graph, {}
        test = np.flatnonzero(self.array("split") == Part.TEST)
        lists["Random"] = np.random.default_rng(0).permutation(graph.num_nodes)[:LISTED]
        if self.has("predictions"):
            errors = labels.node_errors(graph, self.array("predictions"), test)
            lists["Worst errors"] = test[smallest(-errors, LISTED)]
        lists["Hubs"] = smallest(-graph.degree, LISTED)
        if layers := self.edge_values.layers:
            choosy = np.flatnonzero(graph.degree >= 5)
            lists["Most selective"] = choosy[smallest(-self.edge_values.selectivity(layers)[choosy], LISTED)]
        return pd.concat([pd.DataFrame({"list": name, "node": nodes}) for name, nodes in lists.items()])

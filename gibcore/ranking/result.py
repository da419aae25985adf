"""One list's ranking, with what put each node there and how far to trust it."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gibcore import storage
from gibcore.errors import GibError, unknown
from gibcore.evaluation import clusters
from gibcore.evaluation.candidates import best_first
from gibcore.exports import notebook
from gibcore.exports.tables import WRITERS, to_bytes
from gibcore.figures import diagram
from gibcore.graph.graph import Graph, edge_keys
from gibcore.graph.networks import NetworkTrust
from gibcore.ranking import controls, modules, scoring, tables, trust, two_mode
from gibcore.ranking.channels import Degree, Links, Prepared
from gibcore.ranking.entries import Entries
from gibcore.ranking.modules import Module

ENRICHED_AMONG = 50
EXPLAINED = 200  # the candidates that have their reasons on the page and in a file
ENDINGS = (".html", *WRITERS)
_OF_A_MODULE = 5  # candidates that are named beside it
_COMPARED = 400
_NAMED = 3
_PARTS_AT_ONCE = 200_000


class Ranking:
    """`accepted` nodes join the members, but no test of the list: they were chosen for ranking high."""

    def __init__(
        self,
        graph: Graph,
        prepared: Prepared,
        entries: Entries,
        name: str = "list",
        negatives: Iterable[int] = (),
        accepted: Iterable[int] = (),
        dataset: str = "",
    ) -> None:
        self.graph, self.entries, self.name, self.dataset = graph, entries, name, dataset
        self.listed = np.union1d(entries.nodes, np.fromiter(accepted, int))
        self.negatives = np.unique(np.fromiter(negatives, int))
        if why := tables.unusable(graph, entries, self.listed, self.negatives):
            raise GibError(why)
        self._seeds = tables.seeds(graph, self.listed, self.negatives)
        self.prepared = prepared.for_types_of(self._seeds.members)
        self._scored = scoring.score(self.prepared, [self._seeds])
        self.scores = tables.with_excluded_last(graph, self._scored.scores[0], self.listed, self.negatives)
        self._open = tables.open_nodes(graph, self.listed, self.negatives)
        self._checked_members = entries.nodes[~graph.blank[entries.nodes]]

    def _repr_html_(self) -> str:
        return notebook.card(f"Candidates for {self.name}", self.verdict, self.shortlist(10))

    def table(self) -> pd.DataFrame:
        """`list, node, name, score, rank, in_list` for every node of the members' types, best first."""
        return tables.ranked(self.graph, {self.name: self.listed}, [self.scores])

    def full_table(self) -> pd.DataFrame:
        """`table` with each node's `description`, the reasons of the best 200 candidates, and the `verdict`.

        A list with modules also gets each node's `module`, and its place on the `shortlist`.
        """
        table = self.table()
        table.index = self.graph.node_ids.get_indexer(table["node"])
        shortlist = self.shortlisted(EXPLAINED)
        explained = self._described(np.union1d(self.top(EXPLAINED), shortlist))
        if "description" in explained:
            table["description"] = self.graph.names.column("description")
        table = table.join(explained[["specificity", "members", "neighbours"]])
        if self._modules:
            own = [pd.Series(number, each.members) for number, each in enumerate(self._modules, 1)]
            table["module"] = pd.concat([*own, explained["module"]]).astype("Int64")
            table["shortlist"] = pd.Series(range(1, len(shortlist) + 1), shortlist, "Int64")
        checked = self.trust
        verdict = f"{checked.headline} (p = {checked.p:.2f})" if checked else "Not checked"
        return table.assign(verdict=verdict).reset_index(drop=True)

    def save(self, path: str | Path) -> None:
        """Write a report as `.html`, a workbook as `.xlsx`, or `full_table` in another table format."""
        content = self.to_bytes(Path(path).suffix.lower())
        with storage.user_file(Path(path)) as file:
            file.write(content)

    def to_bytes(self, ending: str) -> bytes:
        if ending not in ENDINGS:
            raise unknown("format", ending, ENDINGS)
        if ending not in (".html", ".xlsx"):
            return to_bytes(self.full_table(), ending)
        from gibcore.reports.ranking import ranking_report, ranking_workbook  # late, for their libraries

        if ending == ".xlsx":
            return ranking_workbook(self, self.dataset)
        return ranking_report(self, self.dataset).encode()

    def top(self, most: int | None) -> np.ndarray:
        """The numbers of the best nodes that are neither members nor negatives, and have a member's type."""
        if most is not None and most < 1:
            raise GibError(f"Ask for at least 1 candidate, not {most}.")
        return best_first(self.scores, np.flatnonzero(self._open), most)

    def ranks(self, nodes: np.ndarray | pd.Index) -> np.ndarray:
        """Each node's place among the candidates, from 1, or 0 if it is no candidate."""
        return pd.Index(self.top(None)).get_indexer(nodes) + 1

    def candidates(self, most: int = 100) -> pd.DataFrame:
        """The best other nodes, with the `members` and `neighbours` that add most to each score.

        `specificity` is how many standard deviations a score lies above the node's scores from random lists
        of the same degrees. It is low for a hub, which any list would rank high. A neighbour of another
        type is followed by the members that it leads to. If the list has modules, `module` is the nearest.
        """
        return self._described(self.top(most))

    def shortlist(self, most: int = trust.SHORTLIST) -> pd.DataFrame:
        """`candidates`, reordered so that each module of the list gets some of the first places."""
        return self._described(self.shortlisted(most))

    def modules(self) -> pd.DataFrame:
        """`module, name, size, p, members, candidates` for each group of the list, largest first.

        It is empty unless the list is predictable, and two or more groups are closer knit than the best group
        of random lists (p < 0.05). Accepted candidates and negatives take no part.
        """
        table = modules.table(self.graph, self._modules, self._checked_members)
        best = (self.for_module(number).top(_OF_A_MODULE) for number in table["module"])
        return table.assign(candidates=[", ".join(self.graph.titles[nodes]) for nodes in best])

    def for_module(self, number: int) -> "Ranking":
        """The ranking from one module's members alone. `number` is as in `modules`."""
        if number not in range(1, len(self._modules) + 1):
            has = f"modules 1 to {len(self._modules)}" if self._modules else "no modules"
            raise GibError(f"There is no module {number}. This list has {has}.")
        return _ModuleRanking(self, number)

    @property
    def _modules(self) -> tuple[Module, ...]:
        # Their own test matches degrees loosely, so a list that merely favours hubs could pass it.
        found = _found(self.prepared, self._checked_members.tobytes())
        return found if found and self.trust and self.trust.predictable else ()

    def shortlisted(self, most: int) -> np.ndarray:
        """The numbers of the nodes in `shortlist`."""
        best = self.top(most)
        if not self._modules:
            return best
        ordered = self.top(max(most, modules.CONSIDERED))
        return modules.shortlist(self.prepared, self._modules, len(self._checked_members), ordered, len(best))

    def _described(self, nodes: np.ndarray) -> pd.DataFrame:
        table = self.graph.table(nodes).assign(score=self.scores[nodes])
        table["specificity"] = controls.specificity(self.prepared, self._seeds, self._scored, nodes)
        chunks = np.array_split(nodes, len(nodes) * len(self.listed) // _PARTS_AT_ONCE + 1)
        raising = (self.parts(chunk).query("contribution > 0") for chunk in chunks)
        parts = pd.concat(each.groupby(["node", "part"]).head(_NAMED) for each in raising)
        for part in ("member", "neighbour"):
            best = parts[parts["part"] == part]
            names = pd.Series(self.graph.titles[best["source"]], best["node"].to_numpy(), object)
            separator = ", "
            if part == "neighbour" and self.graph.node_types is not None:
                names[:] = two_mode.paths(self.graph, self.prepared, self.listed, best)
                separator = "; "
            table[f"{part}s"] = names.groupby(level=0).agg(separator.join).reindex(nodes, fill_value="")
        if self._modules:
            nearest = modules.nearest(self.prepared, self._modules, nodes)
            table["module"] = pd.Series(nearest, nodes, "Int64").mask(nearest == modules.NONE)
        if self.graph.names.nodes is not None:
            table["description"] = self.graph.names.nodes["description"].array[nodes]
        return table

    def explain(self, node: object) -> pd.DataFrame:
        """`part, source, source_name, contribution`, which add up to the node's score.

        A neighbour's row also names the members that it `leads_to`.
        """
        number = self.graph.number_of(str(node))
        if self.graph.blank[number]:
            raise GibError(f"{node} has neither edges nor features, so it is ranked last.")
        if not tables.of_its_types(self.graph, self.listed)[number]:
            raise GibError(f"{node} is of another type than the list's members, so it is not ranked.")
        parts = self.parts(np.array([number]))
        named = {
            column: texts[parts["source"]].where(parts["source"] >= 0, "")
            for column, texts in (("source", self.graph.node_ids), ("source_name", self.graph.titles))
        }
        neighbours = parts[parts["part"] == "neighbour"]
        behind = two_mode.members_behind(self.graph, self.prepared, self.listed, neighbours)
        leads_to = pd.Series(behind, neighbours.index, "str").reindex(parts.index, fill_value="")
        return parts.assign(**named, leads_to=leads_to)[["part", *named, "contribution", "leads_to"]]

    def parts(self, nodes: np.ndarray) -> pd.DataFrame:
        """`node, part, source, contribution` by node number, largest first.

        A `member` or `negative` acts through a direct link and through its likeness to the node. A
        `neighbour` passes on its own links to the list. `degree` has the source -1, and so has `rejected`,
        which puts a negative last.
        """
        seeds, found = self._scored.seeds, []
        direct = passed_on = sp.csr_array((len(nodes), self.graph.num_nodes))
        for channel, gain in zip(self.prepared.channels.values(), self._scored.gains(nodes), strict=True):
            if isinstance(channel, Degree):
                found.append(_frame(nodes, "degree", -1, gain * channel.centred[nodes]))
            elif isinstance(channel, Links) and channel.steps == 2:
                passed_on = sp.diags_array(gain) @ channel.parts(seeds, nodes)
            else:
                direct = direct + sp.diags_array(gain) @ channel.parts(seeds, nodes)
        direct, passed_on = direct.tocoo(), passed_on.tocoo()
        kind = pd.Index(["negative", "member"]).take(np.isin(direct.col, self.listed).astype(int))
        found.append(_frame(nodes[direct.row], kind, direct.col, direct.data))
        found.append(_frame(nodes[passed_on.row], "neighbour", passed_on.col, passed_on.data))
        if len(rejected := np.intersect1d(nodes, self.negatives)):
            drop = self.scores[rejected] - self._scored.scores[0, rejected]
            found.append(_frame(rejected, "rejected", -1, drop))
        return pd.concat(found).sort_values(
            ["contribution", "source"], ascending=[False, True], ignore_index=True
        )

    @property
    def trust(self) -> trust.Trust | None:
        """None if the list is too short or too long to check; `verdict` then says so."""
        if trust.too_few(len(self._checked_members), len(self.prepared.eligible)):
            return None
        return _checked(self.prepared, self._checked_members.tobytes())

    @property
    def verdict(self) -> str:
        checked = self.trust
        return (
            checked.verdict
            if checked
            else trust.too_few(len(self._checked_members), len(self.prepared.eligible))
        )

    def enrichment(self) -> pd.DataFrame:
        """The dataset's labels that are enriched (q < 0.05) `among` the members or the top candidates.

        Candidates are each other's neighbours, so those of any list share labels. Their `q` is therefore
        never below the list's own p-value, which limits the chance that a random list shows any label.
        Accepted candidates and negatives take no part.
        """
        if self.graph.num_labels == 0:
            return pd.DataFrame(columns=["among", "label", "members", "share", "expected", "fold", "q"])
        members = self.entries.nodes
        groups = {"members": clusters.enrichment(self.graph, members)}
        if checked := self.trust:
            top = Ranking(self.graph, self.prepared, self.entries).top(ENRICHED_AMONG)
            among_top = clusters.enrichment(self.graph, top)
            groups["candidates"] = among_top.assign(q=among_top["q"].clip(lower=checked.p))
        found = pd.concat(groups)
        return found[found["q"] < clusters.SIGNIFICANT].droplevel(1).rename_axis("among").reset_index()

    def networks(self) -> pd.DataFrame:
        """For each network, its `links` among the members, and the `lift` of their scores over other nodes'
        through its edges. An edge of several networks is split by weight.

        `q` tests whether it joins the members more closely than random lists. Only networks with q < 0.05
        get a `share` of the lift, so all shares may be 0.
        """
        graph, members = self.graph, self._seeds.probes
        if len(graph.edge_attributes.networks) < 2:
            raise GibError("This graph has a single network, so there are no shares to give.")
        others = np.setdiff1d(self.prepared.background, self.listed)
        others = others[clusters.sample_rows(len(others), _COMPARED)]
        nodes = np.concatenate([members, others])
        sign = np.where(np.arange(len(nodes)) < len(members), 1 / len(members), -1 / max(len(others), 1))
        edges = self._along_edges(nodes)
        carried = edges["contribution"].to_numpy() * sign[edges["row"]]
        weights, inside = (
            NetworkTrust.equal(graph).parts(graph),
            np.isin(graph.edges, self.listed).all(axis=1),
        )
        total, rows = np.sum(weights, axis=0).clip(min=1e-12), []
        for number, (name, weight) in enumerate(zip(graph.edge_attributes.networks, weights, strict=True)):
            own = edges["channel"] == f"network {number}"
            shared = edges["channel"].isin(["one step", "two steps"]) * (weight / total)[edges["edge"]]
            rows.append((name, np.count_nonzero(weight[inside]), float(carried @ (own + shared))))
        table = pd.DataFrame(rows, columns=["network", "links", "lift"])
        table["q"] = controls.network_q_values(self.prepared, self._checked_members)
        lift = table["lift"].clip(lower=0).where(table["q"] < clusters.SIGNIFICANT, 0)
        table["share"] = lift / (lift.sum() or 1)
        return table.sort_values(["share", "lift"], ascending=False, kind="stable")

    def figure(self, candidates: int = diagram.CANDIDATES, by_contribution: bool = False) -> diagram.Diagram:
        """Members, the top candidates and the links among them. Its `save` writes SVG or GraphML."""

        def contributions(nodes: np.ndarray) -> pd.DataFrame:
            edges = self._along_edges(nodes)
            return edges.assign(node=nodes[edges["row"]])

        checked, graph, top = self.trust, self.graph, self.top(candidates)
        note = f"{checked.lead.removesuffix('.')} (p = {checked.p:.2f})." if checked else ""
        if two_mode.links_only_other_types(self.prepared):
            graph, by_contribution = two_mode.projected(graph, self.prepared, self.listed, top), False
            note = f"{two_mode.LINES} {note}"
        return diagram.Diagram.of(
            graph,
            f"Candidates for {self.name}",
            self.entries.nodes,
            top,
            self.scores,
            contributions if by_contribution else None,
            accepted=np.setdiff1d(self.listed, self.entries.nodes),
            note=note,
        )

    def _along_edges(self, nodes: np.ndarray) -> pd.DataFrame:
        """What travels along edges: a `row` of `nodes`, `source`, `edge`, `channel` and `contribution`."""
        found = []
        for (name, channel), gain in zip(
            self.prepared.channels.items(), self._scored.gains(nodes), strict=True
        ):
            if isinstance(channel, Links):
                parts = channel.parts(self._scored.seeds, nodes)
                parts.eliminate_zeros()
                columns = {
                    "row": parts.row,
                    "source": parts.col,
                    "contribution": gain[parts.row] * parts.data,
                }
                found.append(pd.DataFrame(columns).assign(channel=name))
        table = pd.concat(found, ignore_index=True)
        keys = edge_keys(np.column_stack([nodes[table["row"]], table["source"]]), self.graph.num_nodes)
        return table.assign(edge=np.searchsorted(self._edge_keys, keys))

    @cached_property
    def _edge_keys(self) -> np.ndarray:
        return edge_keys(self.graph.edges, self.graph.num_nodes)


class _ModuleRanking(Ranking):
    """Its members were picked for being close, so no test against random lists would be fair."""

    def __init__(self, whole: Ranking, number: int) -> None:
        self._module = whole._modules[number - 1]
        own = {text: node for text, node in whole.entries.matched.items() if node in self._module.members}
        entries = replace(whole.entries, matched=own, ambiguous={}, unknown=[])
        accepted = np.setdiff1d(whole.listed, whole.entries.nodes)
        accepted = accepted[modules.nearest(whole.prepared, whole._modules, accepted) == number]
        name = f"module {number} of {whole.name}"
        super().__init__(whole.graph, whole.prepared, entries, name, whole.negatives, accepted, whole.dataset)
        self._open &= whole._open
        self._checked_members = self._checked_members[:0]

    @property
    def verdict(self) -> str:
        return (
            f"Not checked by holding out. These {len(self._module.members)} members were picked for being "
            f"close, and are closer than the best group of a random list (p = {self._module.p:.2f})."
        )


@lru_cache(maxsize=8)
def _found(prepared: Prepared, members: bytes) -> tuple[Module, ...]:
    return modules.find(prepared, np.frombuffer(members, int))


@lru_cache(maxsize=8)  # so that accepting a candidate does not check the list again
def _checked(prepared: Prepared, members: bytes) -> trust.Trust:
    return trust.check(prepared, np.frombuffer(members, int))


def _frame(node: np.ndarray, part: object, source: object, contribution: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"node": node, "part": part, "source": source, "contribution": contribution})

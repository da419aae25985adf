"""The figure of a list or a label: known members, top candidates and the links among them."""

import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from gibcore import storage
from gibcore.errors import unknown
from gibcore.graph.graph import Graph
from gibcore.graph.networks import NetworkTrust
from gibcore.ranking import layout, svg

CANDIDATES = 20
MEMBERS = 40
_LONGEST_NAME = 28
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Diagram:
    title: str
    about: str
    nodes: pd.DataFrame  # by node number: node, name, caption, description, role, rank, score, x, y
    edges: pd.DataFrame  # source and target as node numbers, weight, and the `measure` if that is another
    measure: str  # the column of `edges` that sets their width
    height: float

    @classmethod
    def of(
        cls,
        graph: Graph,
        title: str,
        members: np.ndarray,
        candidates: np.ndarray,
        scores: np.ndarray,
        contributions: Callable[[np.ndarray], pd.DataFrame] | None = None,
        accepted: Sequence[int] | np.ndarray = (),
        note: str = "",
    ) -> "Diagram":
        """`candidates` come best first. `contributions` gives the `node`, `source` and `contribution` of the
        edges into some nodes; an edge shows what it brings to a candidate, or else to a member."""

        def most_linked(nodes: np.ndarray, most: int) -> np.ndarray:
            return nodes[
                np.lexsort((-scores[nodes], -graph.adjacency[candidates][:, nodes].sum(axis=0)))[:most]
            ]

        shown, taken = most_linked(members, MEMBERS), most_linked(np.asarray(accepted, int), CANDIDATES)
        numbers = np.concatenate([candidates, shown, taken])
        rows = np.flatnonzero(np.isin(graph.edges, numbers).all(axis=1))
        edges = pd.DataFrame(graph.edges[rows], columns=["source", "target"]).assign(
            weight=_weights(graph)[rows]
        )
        if contributions:
            edges["contribution"] = _brought(edges, contributions(numbers), candidates)

        names = graph.titles[numbers]
        descriptions = graph.names.column("description").reindex(numbers, fill_value="")
        nodes = pd.DataFrame(
            {"node": graph.node_ids[numbers], "name": names, "description": descriptions.array}, numbers
        )
        nodes["caption"] = nodes["name"].mask(names.duplicated(keep=False), nodes["node"]).map(_shortened)
        nodes = nodes.map(_legal).assign(
            role=["candidate"] * len(candidates) + ["member"] * len(shown) + ["accepted"] * len(taken),
            rank=np.r_[np.arange(1, len(candidates) + 1), np.zeros(len(shown) + len(taken), int)],
            score=scores[numbers].astype(float),
        )
        pairs = nodes.index.get_indexer(edges[["source", "target"]].to_numpy().ravel()).reshape(-1, 2)
        points, height = layout.place(
            pairs, np.array([svg.box(text) for text in nodes["caption"]]), svg.INNER
        )
        known = f"{len(members):,} known member{'s' * (len(members) != 1)}"
        if len(shown) < len(members):
            known = f"the {len(shown)} of {known} most linked to them"
        about = f"The top {len(candidates)} candidates and {known}. {note}".strip()
        measure = "contribution" if contributions else "weight"
        return cls(_legal(title), about, nodes.assign(x=points[:, 0], y=points[:, 1]), edges, measure, height)

    def to_svg(self) -> str:
        return svg.draw(self)

    def to_graphml(self) -> bytes:
        """The schema allows no spaces in an id, so the user's own ids are the attribute `node`."""
        import networkx as nx

        network = nx.Graph(title=self.title)
        for number, facts in self.nodes.drop(columns="caption").to_dict("index").items():
            network.add_node(f"n{number}", label=facts["name"], **facts)
            if facts["role"] != "candidate":
                del network.nodes[f"n{number}"]["rank"]
        for edge in self.edges.to_dict("records"):
            ends = f"n{edge.pop('source')}", f"n{edge.pop('target')}"
            network.add_edge(*ends, **{name: value for name, value in edge.items() if pd.notna(value)})
        file = io.BytesIO()
        nx.write_graphml(network, file)
        return file.getvalue()

    def save(self, path: str | Path) -> None:
        ending = check_ending(Path(path))
        with storage.user_file(Path(path)) as file:
            file.write(self.to_svg().encode() if ending == ".svg" else self.to_graphml())


def check_ending(path: Path) -> str:
    if path.suffix.lower() not in (".svg", ".graphml"):
        raise unknown("figure format", path.suffix, (".svg", ".graphml"))
    return path.suffix.lower()


def _weights(graph: Graph) -> np.ndarray:
    """A single network's weights as given. Several are each scaled to at most 1, and added."""
    networks = list(graph.edge_attributes.networks.values())
    if len(networks) > 1:
        return np.sum(NetworkTrust.equal(graph).parts(graph), axis=0)
    return networks[0] if networks else np.ones(len(graph.edges), np.float32)


def _brought(edges: pd.DataFrame, parts: pd.DataFrame, candidates: np.ndarray) -> np.ndarray:
    summed = parts.groupby(["node", "source"])["contribution"].sum()
    ends = edges["source"], edges["target"]
    both = np.column_stack([summed.reindex(pd.MultiIndex.from_arrays(e)) for e in (ends, ends[::-1])])
    is_candidate = np.column_stack([end.isin(candidates) for end in ends])
    counts = is_candidate | ~is_candidate.any(axis=1, keepdims=True)
    both = np.where(counts, both, np.nan)
    return both[np.arange(len(both)), np.nan_to_num(np.abs(both), nan=-1).argmax(axis=1)]


def _shortened(name: str) -> str:
    """Long names often differ only at their end."""
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 11]}…{name[-10:]}"


def _legal(text: str) -> str:
    return _NOT_XML.sub(" ", text)

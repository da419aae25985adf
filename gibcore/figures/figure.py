"""A drawn graph with the values behind it, and the files that it saves as."""

import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from gibcore import storage
from gibcore.errors import unknown
from gibcore.figures import svg
from gibcore.figures.text import xml_safe

ENDINGS = (".svg", ".graphml")


@dataclass(frozen=True)
class Figure:
    """The columns of `nodes` and `edges` are the attributes in GraphML."""

    title: str
    about: str
    nodes: pd.DataFrame = field(repr=False)  # by node number: `node` (the user's id), `name`, x, y and more
    edges: pd.DataFrame = field(repr=False)  # `source` and `target` as node numbers, and their values
    drawing: svg.Drawing = field(repr=False)
    directed: bool = False

    def to_svg(self) -> str:
        return svg.render(self.title, self.about, self.drawing)

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def to_graphml(self) -> bytes:
        """GraphML allows no spaces in an id, so the user's own ids are the attribute `node`."""
        import networkx as nx

        network = (nx.DiGraph if self.directed else nx.Graph)(title=xml_safe(self.title))
        for number, node in self.nodes.assign(label=self.nodes["name"]).to_dict("index").items():
            network.add_nodes_from([(f"n{number}", _attributes(node))])
        for edge in self.edges.to_dict("records"):
            source, target = edge.pop("source"), edge.pop("target")
            network.add_edges_from([(f"n{source}", f"n{target}", _attributes(edge))])
        file = io.BytesIO()
        nx.write_graphml(network, file)
        return file.getvalue()

    def save(self, path: str | Path) -> None:
        """Write SVG or GraphML, by the ending of `path`."""
        ending = check_ending(Path(path))
        with storage.user_file(Path(path)) as file:
            file.write(self.to_svg().encode() if ending == ".svg" else self.to_graphml())


def check_ending(path: Path) -> str:
    if path.suffix.lower() not in ENDINGS:
        raise unknown("figure format", path.suffix, ENDINGS)
    return path.suffix.lower()


def _attributes(row: dict[Any, Any]) -> dict[str, Any]:
    return {
        xml_safe(name): xml_safe(value) if isinstance(value, str) else value
        for name, value in row.items()
        if pd.notna(value)
    }

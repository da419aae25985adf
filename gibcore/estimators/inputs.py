"""From the user's objects to a graph, and from its ids, which are text, back to the user's own."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from gibcore import importer, storage
from gibcore.errors import GibError
from gibcore.graph.graph import Graph
from gibcore.importer.read import cells, files


def read(
    graph: Any, labels: Any = None, features: Any = None, split: Any = None, **options: Any
) -> importer.Imported:
    """`options` are the importer's, and its parts `nodes`, `label_descriptions` and `ontology`."""
    if isinstance(graph, Graph):
        if any(part is not None for part in (labels, features, split, *options.values())):
            raise GibError("A loaded graph has its own labels, features and split. Give it alone.")
        return importer.Imported(graph, importer.Report())
    names = {key: options.pop(key, None) for key in ("nodes", "label_descriptions", "ontology")}
    networks = importer.named_networks(graph).values()
    storage.protect(*networks, labels, features, split, *names.values(), lasting=False)
    report = importer.Report()
    _note_row_order(graph, [labels, features, split], report)
    labels, features, split = map(_importable, (labels, features, split))
    return importer.read_graph(
        graph, labels, features, split, importer.options_from(options), report=report, **names
    )


def own_ids(ids: pd.Index, edges: Any, *tables: Any) -> pd.Index:
    """Each of a graph's `ids` as the object that the user gave. Those that only files name stay text."""
    if isinstance(edges, Graph):
        return ids.rename("node")
    networks = importer.named_networks(edges).values()
    found: dict[str, Any] = {}
    for network in networks:
        for column in _id_columns(network, ids, of_edges=True):
            found = column | found
    for table in tables:
        for column in _id_columns(table, ids, of_edges=False):
            found = column | found
    # Matrices and PyG number their nodes, and one table's integers go for those that it leaves out.
    numbered = found or not any(map(files.as_path, networks))
    integers = all(isinstance(own, int | np.integer) for own in found.values())
    if numbered and integers and cells.all_match(ids, cells.WHOLE):
        return ids.astype(np.int64).rename("node")
    return pd.Index([found.get(text, text) for text in ids], name="node", tupleize_cols=False)


def _importable(part: Any) -> Any:
    """Tuples as ids, lists, and arrays of text, in forms that the importer reads."""
    if isinstance(part, Mapping):
        return {str(key) if isinstance(key, tuple) else key: value for key, value in part.items()}
    if isinstance(part, pd.Series | pd.DataFrame) and part.index.nlevels > 1:
        return part.set_axis(part.index.to_flat_index().rename("node"))
    if isinstance(part, list):
        with suppress(ValueError):  # lists of labels differ in length
            if (array := np.array(part)).dtype.kind in "biuf":
                return array
        return pd.Series(part)
    if isinstance(part, np.ndarray) and part.ndim == 1 and part.dtype.kind in "OU":
        return pd.Series(part)
    return part


def _note_row_order(graph: Any, parts: list[Any], report: importer.Report) -> None:
    """NetworkX's own arrays follow `list(G)`, so its users may expect that of ours."""
    if hasattr(graph, "adjacency") and any(isinstance(part, list | np.ndarray) for part in parts):
        numbers = list(range(len(graph)))
        if list(graph) != numbers and set(graph) == set(numbers):
            report.note(
                "Row i of an array was taken for node i, and not for the i-th of list(G). For that order, "
                "give a Series or data frame with index=list(G).",
                warn=True,
            )


def _id_columns(source: Any, ids: pd.Index, of_edges: bool) -> list[dict[str, Any]]:
    """The collections in `source` that name nodes, as objects by their text. The likeliest comes first."""
    columns: list[Any] = []
    if isinstance(source, pd.Series | pd.DataFrame):
        frame = pd.DataFrame(source)
        if of_edges:
            columns = [frame.iloc[:, number] for number in range(frame.shape[1])]
        else:
            columns = [frame.iloc[:, 0]] * (frame.shape[1] > 1 and isinstance(frame.index, pd.RangeIndex))
        columns += [frame.index.to_flat_index()] * (not isinstance(frame.index, pd.RangeIndex))
    elif isinstance(source, Mapping) or hasattr(source, "adjacency"):  # a NetworkX graph yields its nodes
        columns = [list(source)]
    by_text = []
    for column in columns:
        objects = pd.Series(column).dropna().drop_duplicates()
        texts = cells.text(objects)
        if texts.isin(ids).mean() > 0.5:
            by_text.append(dict(zip(texts, objects, strict=True)))
    # A column of weights may look like ids too, but it has fewer distinct values.
    return sorted(by_text, key=len, reverse=True)

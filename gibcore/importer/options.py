"""Corrections to what the importer works out by itself."""

import codecs
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import pandas as pd
from pydantic import ConfigDict, create_model

from gibcore.errors import GibError, unknown, validated

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "pipe": "|"}
_YES_NO = ("yes", "no")
NONE = "none"  # in place of a column: there is no such column


def _option(text: str, about: str, choices: tuple[str, ...] = (), default: Any = None) -> Any:
    return field(default=default, metadata={"help": text, "about": about, "choices": choices})


@dataclass(frozen=True)
class Options:
    """An option left at None is worked out from the data. A column is given by name, or by number from 1."""

    source_column: str | None = _option("The column with one end of each edge.", "edges")
    target_column: str | None = _option("The column with the other end.", "edges")
    weight_column: str | None = _option(
        "The column of weights, or none. Several, joined by commas, give a network each.", "edges"
    )
    distance_column: str | None = _option(
        "A column in which less means closer, in place of weights.", "edges"
    )
    min_weight: float | None = _option("Leave out edges whose weight is below this.", "edges")
    type_column: str | None = _option(
        "The column of edge types, which give a network each, or none.", "edges"
    )
    directed: str | None = _option("Whether edges run from the source to the target.", "edges", _YES_NO)
    end_kinds: str | None = _option(
        "Whether the two ends are the same type of node, or different types that each have their own ids.",
        "edges",
        ("same", "different"),
    )
    repeats: str | None = _option(
        "The weight of an edge with several rows; by default the strongest.",
        "edges",
        ("strongest", "sum", "mean"),
    )
    edge_form: str | None = _option(
        "list: a row for each edge. adjacency: a node, then its neighbours. matrix: a row and a column for "
        "each node. index: a row of sources and a row of targets.",
        "edges",
        ("list", "adjacency", "matrix", "index"),
    )
    edges_header: str | None = _option("Whether the first row of edges names the columns.", "edges", _YES_NO)
    id_attribute: str | None = _option("The node attribute of a graph file to use as the id.", "edges")
    per_network: Mapping[str, Mapping[str, Any]] | None = _option(
        "Options for one edge file of several: NETWORK.OPTION=VALUE, or a dict of dicts in Python.",
        "networks",
    )

    node_column: str | None = _option("The column of node ids in the node table.", "nodes")
    name_column: str | None = _option("The column of names, or none.", "nodes")
    alias_columns: str | None = _option("The columns of aliases, joined by commas, or none.", "nodes")
    description_column: str | None = _option("The column of descriptions, or none.", "nodes")
    node_type_column: str | None = _option(
        "The column or attribute with each node's type, such as user or film; or none, for no types.", "nodes"
    )
    nodes_header: str | None = _option(
        "Whether the first row of the node table names columns.", "nodes", _YES_NO
    )

    label_node_column: str | None = _option("The column of node ids in the labels.", "labels")
    label_columns: str | None = _option("The columns or attributes with labels, joined by commas.", "labels")
    label_form: str | None = _option(
        "long or class: one label in a cell. list: several in a cell. wide: a column for each label. "
        "sets: a row for each label, with its nodes.",
        "labels",
        ("long", "class", "list", "wide", "sets"),
    )
    label_separator: str | None = _option("What stands between the labels in a list.", "labels")
    missing_label: str | None = _option("A value, such as NA or -1, that means unlabelled.", "labels")
    zero_rows: str | None = _option(
        "What a row of label columns that are all 0 means.", "labels", ("negative", "unlabelled")
    )
    min_positives: int = _option("Leave out labels that fewer nodes than this carry.", "labels", default=0)
    aspect: str | None = _option(
        "The aspects of GO to keep, joined by commas: process, function or component.", "labels"
    )
    evidence: str | None = _option(
        "The evidence codes to keep, such as IDA,IMP or experimental; or to leave out, such as -IEA.",
        "labels",
    )
    labels_header: str | None = _option("Whether the first row of labels names columns.", "labels", _YES_NO)

    feature_node_column: str | None = _option("The column of node ids in the features.", "features")
    feature_columns: str | None = _option(
        "The only columns or attributes to use, joined by commas.", "features"
    )
    exclude_columns: str | None = _option(
        "Columns to leave out of the features, joined by commas.", "features"
    )
    include_columns: str | None = _option(
        "Columns to use although they would be left out, such as a description, joined by commas.", "features"
    )
    date_order: str | None = _option(
        "What comes first in a date such as 01/02/2024.", "features", ("day", "month")
    )
    feature_lists: str | None = _option(
        "Whether a list holds a node's values, or the indices of its features that are 1.",
        "features",
        ("values", "indices"),
    )
    features_header: str | None = _option(
        "Whether the first row of features names columns.", "features", _YES_NO
    )

    split_node_column: str | None = _option("The column of node ids in the split.", "split")

    keep_unmatched: bool = _option(
        "Keep ids that only the labels or features have, as isolated nodes.", "files", default=True
    )
    min_matched: float = _option(
        "Stop if a file matches less than this share of both its own ids and the graph's.",
        "files",
        default=0.5,
    )
    first_id: str | None = _option("The node in the first row of a matrix without ids.", "files", ("0", "1"))
    id_kind: str | None = _option("The type of node that a table means, if its ids fit several.", "files")
    taxon: str | None = _option("The species to keep, as taxon numbers joined by commas.", "files")
    separator: str | None = _option("What stands between the cells of a line.", "files", tuple(SEPARATORS))
    decimal: str | None = _option("The decimal mark in numbers.", "files", ("point", "comma"))
    encoding: str | None = _option("The encoding of text files, such as cp1251 or shift_jis.", "files")

    def __post_init__(self) -> None:
        for option in fields(self):
            value, choices = getattr(self, option.name), option.metadata["choices"]
            if choices and value is not None and value not in choices:
                raise unknown(option.name, str(value), choices)
        if self.min_weight is not None and not math.isfinite(self.min_weight):
            raise GibError(f"min_weight is {self.min_weight}. Give a finite number.")
        if self.min_positives < 0:
            raise GibError(f"min_positives is {self.min_positives}. Give 0 or more.")
        if not 0 <= self.min_matched <= 1:
            raise GibError(f"min_matched is {self.min_matched}. Give a share from 0 to 1.")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError as error:
            raise GibError(f"Unknown encoding {self.encoding!r}. Give a name such as cp1252.") from error

    def for_network(self, name: str) -> "Options":
        """With the options of that network in place of the general ones."""
        own = (self.per_network or {}).get(name, {})
        allowed = [option.name for option in fields(self) if option.metadata["about"] in ("edges", "files")]
        if stray := [key for key in own if key not in allowed]:
            raise unknown("network setting", stray[0], allowed)
        return options_from(asdict(self) | dict(own)) if own else self


def options_from(values: Mapping[str, Any]) -> Options:
    """Options from the user's values, which may be text, as the command line gives them."""
    given: dict[str, Any] = {}
    for key, value in values.items():
        network, _, option = key.rpartition(".")
        if network:
            given.setdefault("per_network", {}).setdefault(network, {})[option] = value
        elif option.endswith(("directed", "_header")):
            given[option] = {"true": "yes", "false": "no"}.get(str(value).lower(), value)
        elif option.endswith("_columns") and isinstance(value, list | tuple | set | pd.Index):
            given[option] = ",".join(map(str, value)) or None
        else:
            given[option] = value
    types: dict[str, Any] = {option.name: (option.type, option.default) for option in fields(Options)}
    model = create_model("Options", __config__=ConfigDict(coerce_numbers_to_str=True), **types)
    return Options(**validated(model, given, "import setting").model_dump())

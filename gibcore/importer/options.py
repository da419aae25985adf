"""Corrections to what the importer works out by itself."""

import codecs
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from pydantic import ConfigDict, create_model

from gibcore.errors import GibError, unknown, validated

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "pipe": "|"}
_YES_NO = ("yes", "no")


def _option(text: str, about: str, choices: tuple[str, ...] = (), default: Any = None) -> Any:
    return field(default=default, metadata={"help": text, "about": about, "choices": choices})


@dataclass(frozen=True)
class Options:
    """An option left at None is worked out from the data. A column is given by name, or by number from 1."""

    source_column: str | None = _option("The column with one end of each edge.", "edges")
    target_column: str | None = _option("The column with the other end.", "edges")
    weight_column: str | None = _option("The column of weights or confidences for the cut-off.", "edges")
    min_weight: float | None = _option("Leave out edges whose weight is below this.", "edges")
    edges_header: str | None = _option("Whether the first row of edges names the columns.", "edges", _YES_NO)
    id_attribute: str | None = _option("The node attribute of a graph file to use as the id.", "edges")

    label_node_column: str | None = _option("The column of node ids in the labels.", "labels")
    label_columns: str | None = _option("The columns or attributes with labels, joined by commas.", "labels")
    label_form: str | None = _option(
        "long or class: one label in a cell. list: several in a cell. wide: a column for each label.",
        "labels",
        ("long", "class", "list", "wide"),
    )
    label_separator: str | None = _option("What stands between the labels in a list.", "labels")
    missing_label: str | None = _option("A value, such as NA or -1, that means unlabelled.", "labels")
    zero_rows: str | None = _option(
        "What a row of label columns that are all 0 means.", "labels", ("negative", "unlabelled")
    )
    min_positives: int = _option("Leave out labels that fewer nodes than this carry.", "labels", default=0)
    labels_header: str | None = _option("Whether the first row of labels names columns.", "labels", _YES_NO)

    feature_node_column: str | None = _option("The column of node ids in the features.", "features")
    feature_columns: str | None = _option("The columns or attributes to use, joined by commas.", "features")
    features_header: str | None = _option(
        "Whether the first row of features names columns.", "features", _YES_NO
    )

    keep_unmatched: bool = _option(
        "Keep ids that only the labels or features have, as isolated nodes.", "files", default=True
    )
    first_id: str | None = _option("The node in the first row of a matrix without ids.", "files", ("0", "1"))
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
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError as error:
            raise GibError(f"Unknown encoding {self.encoding!r}. Give a name such as cp1252.") from error


def options_from(values: Mapping[str, Any]) -> Options:
    """Options from the user's values, which may be text, as the command line gives them."""
    types: dict[str, Any] = {option.name: (option.type, option.default) for option in fields(Options)}
    model = create_model("Options", __config__=ConfigDict(coerce_numbers_to_str=True), **types)
    return Options(**validated(model, values, "import setting").model_dump())

"""Which columns of a table hold the weights of its edges, their types and their direction."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gibcore.importer import limits
from gibcore.importer.options import NONE, Options
from gibcore.importer.read import cells
from gibcore.importer.read.numbers import is_numeric, is_vector, read_numbers
from gibcore.importer.read.table import Table
from gibcore.importer.report import Question, Report, quoted
from gibcore.importer.suggest import words
from gibcore.importer.suggest.evidence import choose

_DIRECTIONS = ("directed", "undirected", "mutual")  # Gephi's Type


@dataclass(frozen=True)
class Weights:
    columns: list[str]  # each gives a network
    summary: str | None = None  # STRING's combined_score, which serves only for the cut-off
    distances: bool = False


def weights(table: Table, others: list[str], options: Options) -> Weights:
    """`others` are the columns that have no role yet."""
    if options.distance_column:
        return Weights([table.column(options.distance_column)], distances=True)
    if options.weight_column:
        return Weights([] if options.weight_column == NONE else table.several(options.weight_column))
    details = words.matching(others, f"{words.EDGE_DETAIL}|{words.IDENTIFIER}|{words.EDGE_TYPE}")
    # Said of each end, as in length_a and length_b.
    twins = [c for c in others if table.headed and any(words.are_twins(c, other) for other in others[:40])]
    numeric = [c for c in others if c not in details and is_numeric(table, c) and not is_vector(table, c)]
    numeric = [
        c for c in numeric if words.says(c, words.STRENGTH) or not (c in twins or _says_yes_or_no(table, c))
    ]
    if not numeric:
        return Weights([])
    summary = words.matching(numeric, words.COMBINED)[:1]
    sample = replace(table, frame=table.frame.head(5000))
    if channels := _channels(sample, [c for c in numeric if c not in summary], options):
        return Weights(channels, summary[0] if summary else None)
    numeric = [column for column in numeric if cells.is_gap(table.head(column)).mean() <= 0.5]
    if not numeric:
        return Weights([])
    scores = {column: _weight_score(sample, column, column == numeric[0]) for column in numeric}
    if max(scores.values()) >= 1:
        return Weights([choose(table, "its weights", scores, "weight_column")])
    doubtful = sorted(numeric, key=lambda column: -scores[column])[:3]
    answers = {}
    for column in doubtful:
        answers[f"“{column}” is a strength: more is closer"] = {"weight_column": column}
        answers[f"“{column}” is a distance: less is closer"] = {"distance_column": column}
    raise Question(
        f"{table.name}: the numbers in {quoted(doubtful)} may be strengths, distances, times or ids.",
        "Set weight_column to the column if more means closer, distance_column if less does, or "
        "weight_column to none.",
        answers | {"Use no weights": {"weight_column": NONE}},
    )


def _says_yes_or_no(table: Table, column: str) -> bool:
    said = "(?i:true|false)" + "|0|1" * words.says(column, "(?:is|has).*")
    return cells.share(table.head(column, 1000), said) == 1


def _channels(sample: Table, columns: list[str], options: Options) -> list[str]:
    """Columns that each score one kind of evidence, with 0 or nothing where there is none."""
    if len(named := words.matching(columns, words.CHANNEL)) > 1:
        return named
    plain = not words.matching(columns, f"{words.DISTANCE}|{words.WEIGHT}")
    if len(columns) < 2 or not plain or not sample.headed:
        return []
    values = pd.DataFrame(read_numbers(sample, columns, options.decimal)).fillna(0)
    sparse = ((values == 0).mean() > 0.05).all() and (values != 0).any(axis=1).mean() > 0.95
    return columns if sparse and values.min().min() >= 0 and values.max().max() <= 1000 else []


def _weight_score(table: Table, column: str, is_first: bool) -> float:
    """1 or more for a weight. Below that, the column may be a distance, a time or an id."""
    if words.says(column, words.DISTANCE):
        return 0.5
    if words.says(column, f"{words.WEIGHT}|{words.COMBINED}"):
        return 2
    if words.says(column, words.STRENGTH):
        return 1
    if table.headed or not is_first:
        return 0
    # A third column without a name is the weight by custom, unless it holds years, times or a number each.
    values = cells.without_point(table.text(column))
    if cells.all_match(values, r"(?:19|20)\d\d|\d{6,}(?:\.\d*)?"):
        return 0
    if not cells.all_match(values, cells.WHOLE):
        return 1
    counts_rows = len(values) > 9 and values.is_unique and np.ptp(values.astype(int)) < 2 * len(values)
    return int(column == table.columns[2] and not counts_rows)


def direction(table: Table, others: list[str]) -> str | None:
    """The column that says of each edge whether it is directed."""
    for column in words.matching(others, "type|directed|isdirected|direction"):
        said = table.head(column).str.lower()
        if said.isin(_DIRECTIONS).all() or (words.says(column, ".*directed") and cells.is_flag(said)):
            return column
    return None


def types(table: Table, others: list[str], options: Options, report: Report) -> str | None:
    if options.type_column:
        return None if options.type_column == NONE else table.column(options.type_column)
    named = words.matching(others, words.EDGE_TYPE)
    unnamed = [] if table.headed else [c for c in others[:1] if not is_numeric(table, c)]
    counts = {column: table.text(column).nunique() for column in named + unnamed}
    kinds = [c for c, count in counts.items() if count > 1 and (c in named or count <= len(table.frame) / 2)]
    if not kinds:
        return None

    def same(first: str, second: str) -> bool:
        return len(table.frame[[first, second]].drop_duplicates()) == counts[first] == counts[second]

    column = choose(table, "its edge types", dict.fromkeys(kinds, 1), "type_column", same=same)
    if counts[column] <= (most := limits.LIMITS["networks"][0]):
        return column
    report.note(
        f"“{column}” in {table.name} has {counts[column]:,} types, more than the limit of {most} networks, "
        "so they are read as one network.",
        warn=True,
    )
    return None

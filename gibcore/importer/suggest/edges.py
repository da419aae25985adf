"""Which columns of a table hold the ends of its edges, their weights, their types and their direction."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from gibcore.errors import GibError
from gibcore.importer import limits
from gibcore.importer.options import NONE, Options
from gibcore.importer.read import cells
from gibcore.importer.read.numbers import is_numeric, is_vector, read_numbers
from gibcore.importer.read.table import Table
from gibcore.importer.report import Question, Report, quoted
from gibcore.importer.suggest import words
from gibcore.importer.suggest.evidence import choose

_CYTOSCAPE_NAME = r"(.+?) \(.*\) (.+)"  # "TP53 (interacts with) MDM2"
_NETWORKX_WEIGHT = r"""['"]weight['"]:\s*(?:np\.\w+\()?([-+.\de]+)"""
_DIRECTIONS = ("directed", "undirected", "mutual")  # Gephi's Type
_WIDEST = 40  # columns among which the ends are looked for


@dataclass(frozen=True)
class Weights:
    columns: list[str]  # each gives a network
    summary: str | None = None  # STRING's combined_score, which serves only for the cut-off
    distances: bool = False


def unpack(table: Table) -> None:
    """Give columns of their own to what Cytoscape and NetworkX pack into one cell."""
    if not (words.names_ends(table.columns) or words.names_twins(table.columns)):
        for column in words.matching(table.columns, "sharedname|name")[:1]:
            if cells.all_match(table.text(column), _CYTOSCAPE_NAME):
                table.frame[["source", "target"]] = table.text(column).str.extract(f"^{_CYTOSCAPE_NAME}$")
    if len(rest := table.columns[2:]) and not table.headed and cells.all_match(table.text(rest[0]), r"\{.*"):
        written = table.text(rest[0]).str.cat([table.text(column) for column in rest[1:]], sep=" ")
        weights = written.str.extract(_NETWORKX_WEIGHT, expand=False).fillna("1")
        table.frame, table.overflow = table.frame.drop(columns=rest).assign(weight=weights), None


def ends(table: Table, options: Options) -> tuple[str, str]:
    source, target = (table.column(c) if c else None for c in (options.source_column, options.target_column))
    if source and source == target:
        raise GibError(f"source_column and target_column are both “{source}”. Choose two columns.")
    if source and target:
        return source, target
    columns = [c for c in table.columns[:_WIDEST] if c in (source, target) or _may_be_end(table, c)]
    pairs = [_in_order(*pair, source, target) for pair in combinations(columns, 2)]
    pairs = [pair for pair in pairs if source in (None, pair[0]) and target in (None, pair[1])]
    if not pairs:
        raise GibError(
            f"{table.name} needs a column for each end of an edge, and has {quoted(table.columns, 10)}. "
            "Add the missing column, or set separator, edge_form, source_column or target_column."
        )
    scores = _end_scores(table, columns, pairs)
    if max(scores.values()) < 0.5 and len(table.columns) > 3 and table.head(table.columns[0]).is_unique:
        raise Question(
            f"{table.name} has no two columns of nodes, and may be a matrix with ids above it and beside it.",
            "Set edge_form to matrix, or source_column and target_column.",
            {"It is a matrix": {"edge_form": "matrix"}},
        )
    first, second = choose(
        table, "the ends of its edges", scores, "source_column", "target_column", least=0.5
    )
    return first, second


def _may_be_end(table: Table, column: str) -> bool:
    if words.says(column, f"{words.SOURCE}|{words.TARGET}"):
        return True
    if words.says(column, f"{words.WEIGHT}|{words.COMBINED}|score|confidence"):
        return False
    values = cells.without_point(table.head(column, 1000))
    return len(table.columns) == 2 or (cells.share(values, cells.FRACTION) < 0.2 and (values != "").any())


def _in_order(first: str, second: str, source: str | None, target: str | None) -> tuple[str, ...]:
    if source or target:
        return (second, first) if second == source or first == target else (first, second)
    backwards = words.says(second, words.SOURCE) or words.says(first, words.TARGET)
    return (second, first) if backwards and not words.says(first, words.SOURCE) else (first, second)


def _end_scores(
    table: Table, columns: list[str], pairs: list[tuple[str, ...]]
) -> dict[tuple[str, ...], float]:
    if len(table.columns) == 2:
        return dict.fromkeys(pairs, 1)
    heads = {column: cells.without_point(table.head(column)) for column in columns}
    values = {column: set(head.unique()) - set(cells.GAPS) for column, head in heads.items()}
    numeric = {column: cells.share(head.head(1000), cells.NUMBER) == 1 for column, head in heads.items()}
    details = words.matching(columns, f"{words.EDGE_DETAIL}|{words.EDGE_TYPE}|{words.CHANNEL}")
    leading = [column for column in columns if column not in details][:2] or columns[:2]
    twins = [
        pair
        for pair in pairs
        if table.headed and words.are_twins(*pair) and words.says(pair[0], words.ABOUT_NODES)
    ]
    few = [column for column in columns[1:] if len(values[column]) <= min(20, len(heads[column]) / 2)]
    counted = len(table.frame) >= 20 and cells.is_counter(heads[columns[0]])  # row numbers, or a chain
    scores = {}
    for pair in pairs:
        first, second = pair
        shared = len(values[first] & values[second])
        score = (shared > 0) + shared / max(len(values[first] | values[second]), 1)  # both hold nodes
        named = words.says(first, words.SOURCE) + words.says(second, words.TARGET)
        # Twins after the first, such as symbols after ids, are the same edges under other names.
        score += 3 if pair in twins[:1] else (0, 0.5, 3)[named] + 0.5 * (pair in twins)
        score += (set(pair) == set(leading)) - sum(column in details for column in pair)
        if not named and pair not in twins and numeric[first] and not numeric[leading[0]]:
            score -= 2  # numbers beside a column of names are more likely said of it
        if not shared:
            score -= numeric[first] != numeric[second]
            # A few values that keep recurring, as databases and relations do.
            score -= 1.5 * (len(columns) > 2 and any(column in few for column in pair))
        scores[pair] = score - (counted and columns[0] in pair and not named)
    # "Source" may also name each row's database. Beside another column of nodes, it cannot win by its name.
    for column in words.matching(columns, "source"):
        varied = [c for c in columns if c not in details and len(values[c]) > 2 * len(values[column])]
        others = [scores[a, b] for a, b in pairs if a in varied and b in varied and numeric[a] == numeric[b]]
        if others and len(values[column]) <= min(10, len(heads[column]) / 4):
            scores |= {pair: min(scores[pair], max(others)) for pair in pairs if column in pair}
    return scores


def weights(table: Table, others: list[str], options: Options) -> Weights:
    """`others` are the columns that have no role yet."""
    if options.distance_column:
        return Weights([table.column(options.distance_column)], distances=True)
    if options.weight_column:
        return Weights([] if options.weight_column == NONE else table.several(options.weight_column))
    details = words.matching(others, f"{words.EDGE_DETAIL}|{words.IDENTIFIER}|{words.EDGE_TYPE}")
    twins = [
        c for c in others if table.headed and any(words.are_twins(c, other) for other in others[:_WIDEST])
    ]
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

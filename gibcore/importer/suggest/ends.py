"""Which columns of a table hold the two ends of its edges."""

from itertools import combinations

from gibcore.errors import GibError
from gibcore.importer.options import Options
from gibcore.importer.read import cells
from gibcore.importer.read.table import Table
from gibcore.importer.report import Question, quoted
from gibcore.importer.suggest import words
from gibcore.importer.suggest.evidence import choose

_CYTOSCAPE_NAME = r"(.+?) \(.*\) (.+)"  # "TP53 (interacts with) MDM2"
_NETWORKX_WEIGHT = r"""['"]weight['"]:\s*(?:np\.\w+\()?([-+.\de]+)"""
_WIDEST = 40  # columns among which the ends are looked for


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

"""Which columns of a node table hold the name, the aliases and the description."""

from dataclasses import dataclass

from gibcore.importer.options import NONE, Options
from gibcore.importer.read import cells
from gibcore.importer.read.table import Table
from gibcore.importer.suggest import words
from gibcore.importer.suggest.evidence import choose


@dataclass(frozen=True)
class NameColumns:
    name: list[str]  # at most one
    aliases: list[str]
    description: list[str]  # at most one


def name_columns(table: Table, columns: list[str], options: Options) -> NameColumns:
    texts = {column: table.head(column) for column in columns}
    texts = {column: values[~cells.is_gap(values)] for column, values in texts.items()}
    texts = {
        c: values for c, values in texts.items() if len(values) and cells.share(values, cells.FRACTION) < 0.5
    }
    unique = {column for column, values in texts.items() if values.nunique() > 0.9 * len(values)}
    wordy = {column for column, values in texts.items() if values.str.count(" ").mean() > 1.5}
    numbers = {column for column, values in texts.items() if cells.share(values, cells.NUMBER) == 1}
    listed = {
        column for column, values in texts.items() if values.str.contains("|", regex=False).mean() > 0.1
    }

    def given(option: str | None) -> list[str] | None:
        return None if option is None else [] if option == NONE else table.several(option)

    aliases = given(options.alias_columns)
    described = given(options.description_column)
    named = given(options.name_column)
    free = [
        column for column in texts if column not in [*(aliases or []), *(described or []), *(named or [])]
    ]
    said_aliases = [c for c in free if words.says(c, words.ALIAS) or (not table.headed and c in listed)]
    free = [column for column in free if column not in said_aliases]
    # Beside symbols that serve as the ids, a name of many words is a description.
    by_symbol = words.matching(set(table.columns) - set(columns), ".*symbol")
    if named is None:
        scores = {}
        for column in (c for c in free if not (by_symbol and c in wordy)):
            score = 1.5 * words.says(column, words.NAME) + 0.5 * words.says(
                column, ".*symbol|preferred.*|name"
            )
            score += words.says(column, "label|title|caption") * (column in unique)
            if (
                table.unit != "node"
                and column in unique - numbers
                and not words.says(column, words.DESCRIPTION)
            ):
                score += 0.5 + 0.5 * (column == free[0] and not table.headed)
            score -= 0.5 * (column in wordy) + words.says(column, words.IDENTIFIER)
            if score >= 0.5 and column not in numbers:
                scores[column] = score
        if table.unit == "node":  # a graph file's attributes were not given for naming, so nothing is asked
            scores = dict(sorted(scores.items(), key=lambda item: -item[1])[:1])
        named = [choose(table, "its names", scores, "name_column")] if scores else []
    free = [column for column in free if column not in named]
    if described is None:
        prose = [c for c in free if c in wordy and (not table.headed or words.says(c, words.NAME))]
        described = (words.matching(free, words.DESCRIPTION) + prose)[:1]
    if aliases is None:
        other_names = (
            f"{words.IDENTIFIER}|{words.NODE}|{words.NAME}|.*(?:name|symbol|uniprot|ensembl|entrez).*"
        )
        # A row number would be taken for some other file's ids.
        other = [c for c in free if c in unique and c not in described and not cells.is_counter(texts[c])]
        other = [c for c in other if not (c in wordy and words.says(c, words.DESCRIPTION))]
        other = [c for c in other if words.says(c, other_names) or (not table.headed and c not in numbers)]
        aliases = said_aliases + [column for column in other if not words.says(column, "suid")]
    return NameColumns(named[:1], aliases, described[:1])

"""Which columns of a table hold an ontology's children, parents, relations and names."""

from collections.abc import Collection

import pandas as pd

from gibcore.errors import GibError
from gibcore.importer.read import cells
from gibcore.importer.read.grids import Grid
from gibcore.importer.read.table import Table
from gibcore.importer.read.terms import RELATIONS, Terms
from gibcore.importer.report import Report, quoted
from gibcore.importer.suggest import words

_PARENT = r".*(?:parent|ancestor|broader|super).*|isa|object"
_CHILD = r".*(?:child|descendant|narrower).*|sub(?:class|term|category|type|ject)(?:id)?"
_NAME = r".*(?:name|title|description)"
_RELATION = "|".join(map(cells.simplified, RELATIONS))


def has_header(grid: Grid, labels: Collection[str]) -> bool:
    """Whether the first row names the columns. If it is a link, one of its terms is met again."""
    top, body = grid.cells.iloc[0], grid.cells.iloc[1:]
    return not top.isin(labels).any() and not body.isin(top[top != ""].tolist()).any(axis=None)


def terms_of(table: Table, report: Report) -> Terms:
    """A row holds a child and its parent or parents. Without telling names, the child comes first."""
    relations = [column for column in table.columns if _holds_relations(table, column)]
    columns = [column for column in table.columns if column not in relations]
    if len(columns) < 2:
        raise GibError(f"{table.name} needs a column of children and one of parents, or must be an OBO file.")
    titles = words.matching(columns, _NAME)
    columns = sorted(columns, key=lambda column: column in titles)  # ids before names
    said = words.matching(columns, _PARENT)[:1], words.matching(columns, _CHILD)[:1]
    child = next(column for column in said[1] + columns if column not in said[0])
    parent = next(column for column in said[0] + columns if column != child)
    report.use(f"Ontology: children from “{child}” and parents from “{parent}” of {table.name}.")

    children, parents = _listed(table, child), _listed(table, parent)
    links = pd.merge(children.rename("child"), parents.rename("parent"), left_index=True, right_index=True)
    for column in relations:
        kinds = table.text(column)
        other = kinds[~kinds.isin([kind for kind in kinds.unique() if words.says(kind, f"{_RELATION}|")])]
        sentence = f"Left out {{}} of {table.name} whose relation is neither is_a nor part_of"
        report.tally("other_relations", len(other), "row", sentence, other.unique())
        links = links[~links.index.isin(other.index)]
    if links.empty:
        raise GibError(f"No row of {table.name} has both {quoted([child, parent])}. Fill some in.")

    names: dict[str, str] = {}
    for column in (column for column in titles if column not in (child, parent)):
        ids = parents if words.says(column, _PARENT) else children
        names = dict(zip(ids, table.text(column).loc[ids.index], strict=True)) | names
    ids = pd.Index(pd.concat([children, parents]).unique())
    names = {term: name for term, name in names.items() if name}
    return Terms(table.name, ids, links, names, order_assumed=not any(said))


def _holds_relations(table: Table, column: str) -> bool:
    return any(words.says(kind, _RELATION) for kind in table.head(column, 1000).unique())


def _listed(table: Table, column: str) -> pd.Series:
    """One term a row, indexed as the table is. A cell may list several."""
    terms = cells.text(table.frame[column].explode())
    terms = cells.text(terms.str.split(r"[|;]", regex=True).explode())
    return cells.without_point(terms[~cells.is_gap(terms)])

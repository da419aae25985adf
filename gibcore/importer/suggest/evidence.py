"""The one rule by which a column gets a role.

Each possible reading is scored by its evidence: what its cells hold, what it is called and where it stands.
The best reading is taken if it leads by `MARGIN`. If not, the user is asked.
"""

from collections.abc import Callable, Mapping
from typing import TypeVar

from gibcore.importer.read.table import Table
from gibcore.importer.report import Question, quoted

MARGIN = 0.5
Reading = TypeVar("Reading", bound=str | tuple[str, ...])


def choose(
    table: Table,
    what: str,
    scores: Mapping[Reading, float],
    *options: str,
    least: float = 0,
    same: Callable[[Reading, Reading], bool] | None = None,
) -> Reading:
    """The reading, a column or several, that holds `what`. `options` are those that would settle it.

    A best score below `least` is asked about too. Readings that are the `same` do not compete.
    """
    best, *others = sorted(scores, key=lambda reading: -scores[reading])
    close = [reading for reading in others if scores[best] - scores[reading] < MARGIN - 1e-9]
    rivals = [reading for reading in close if not (same and same(best, reading))]
    if not rivals and scores[best] >= least:
        return best
    answers: dict[str, dict[str, str]] = {}
    for reading in [best, *(rivals or others[:2])][:6]:
        columns: list[str] = [reading] if isinstance(reading, str) else list(reading)
        values = columns if len(options) > 1 else [",".join(columns)]
        title = " and ".join(quoted([c]) for c in columns) if len(columns) == 2 else quoted(columns)
        answers[title] = dict(zip(options, values, strict=True))
    raise Question(
        f"It is not clear where {table.name} has {what}: it may be {', or '.join(answers)}.",
        f"Set {' and '.join(options)}.",
        answers,
    )

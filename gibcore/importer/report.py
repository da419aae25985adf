"""What an import understood, counted and changed."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import pandas as pd


@dataclass
class Report:
    counts: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    previews: dict[str, pd.DataFrame] = field(default_factory=dict)  # the first rows of each table, by role
    columns: dict[str, str] = field(default_factory=dict)  # the column that each option came to mean

    def note(self, sentence: str) -> None:
        self.notes.append(sentence)

    def tally(self, key: str, count: int, noun: str, sentence: str, examples: Iterable[object] = ()) -> None:
        """Count something and, if there is any, say so. `sentence` has {} where the amount goes."""
        self.counts[key] = self.counts.get(key, 0) + int(count)
        if count:
            shown = quoted(examples)
            self.note(sentence.replace("{}", amount(count, noun), 1) + (f": {shown}." if shown else "."))

    def as_dict(self) -> dict[str, Any]:
        return {**self.counts, "notes": list(self.notes)}


def amount(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(values: Iterable[object], most: int = 3) -> str:
    """The first few values, as typed but cut to a readable length."""
    first = [str(value) for value in islice(values, most + 1)]
    shown = [f"“{text[:60]}{'…' * (len(text) > 60)}”" for text in first[:most]]
    return ", ".join(shown) + (" and more" if len(first) > most else "")

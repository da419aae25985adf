"""What an import understood, counted and changed, and what it could not decide."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import pandas as pd

from gibcore.errors import GibError


class Question(GibError):
    """Several readings are plausible. `answers` maps a few words on each to the options that choose it."""

    def __init__(
        self, doubt: str, remedy: str, answers: Mapping[str, Mapping[str, str]], network: str | None = None
    ) -> None:
        super().__init__(f"{doubt} {remedy}")
        self.doubt, self.remedy, self.answers = doubt, remedy, answers
        self.network = network  # the edge file that it is about, if any


@dataclass(frozen=True)
class ColumnUse:
    """What became of a column in the table of features."""

    kind: str
    objection: str  # why it is left out, if it is
    features: int


@dataclass
class Report:
    counts: dict[str, int] = field(default_factory=dict)
    used: list[str] = field(default_factory=list)  # which column served in which role
    warnings: list[str] = field(default_factory=list)  # what may make the result wrong
    notes: list[str] = field(default_factory=list)
    # For the upload form, by `part`: each table's first rows, and what each option came to mean.
    previews: dict[str, pd.DataFrame] = field(default_factory=dict)
    found: dict[str, dict[str, str]] = field(default_factory=dict)
    columns: dict[str, ColumnUse] = field(default_factory=dict)
    part: str = ""  # what is being read: a role, or "edges:" and a network's name
    guessed_encodings: dict[str, str] = field(default_factory=dict)  # by file

    def use(self, sentence: str, **options: str) -> None:
        self.used.append(sentence)
        self.found.setdefault(self.part, {}).update(options)

    def note(self, sentence: str, warn: bool = False) -> None:
        if sentence not in (sentences := self.warnings if warn else self.notes):  # a file may serve twice
            sentences.append(sentence)

    def tally(
        self,
        key: str,
        count: int,
        noun: str,
        sentence: str,
        examples: Iterable[object] = (),
        warn: bool = False,
    ) -> None:
        """Count something and, if there is any, say so. `sentence` has {} where the amount goes."""
        self.counts[key] = self.counts.get(key, 0) + int(count)
        if count:
            shown = quoted(examples)
            self.note(
                sentence.replace("{}", amount(count, noun), 1) + (f": {shown}." if shown else "."), warn
            )

    def as_dict(self) -> dict[str, Any]:
        """The counts, and `notes` with every sentence. `used` and `warnings` repeat those that lead."""
        every = [*self.used, *self.warnings, *self.notes]
        sentences = {"used": list(self.used), "warnings": list(self.warnings), "notes": every}
        # A later release of the labels is filtered in the same way.
        evidence = self.found.get("labels", {}).get("evidence")
        return {**self.counts, **sentences, **({"evidence": evidence} if evidence else {})}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Report":
        """The sentences of a stored report."""
        used, warnings = stored.get("used", []), stored.get("warnings", [])
        return cls({}, used, warnings, [note for note in stored["notes"] if note not in used + warnings])


def amount(count: int, noun: str) -> str:
    plural = f"{noun}es" if noun.endswith("s") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def quoted(values: Iterable[object], most: int = 3) -> str:
    """The first few values, as typed but cut to a readable length."""
    first = [str(value) for value in islice(values, most + 1)]
    shown = [f"“{text[:60]}{'…' * (len(text) > 60)}”" for text in first[:most]]
    return ", ".join(shown) + (" and more" if len(first) > most else "")

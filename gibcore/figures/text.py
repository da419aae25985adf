"""Fitting users' text into a picture or an XML file."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


def xml_safe(text: str) -> str:
    """With a space for each character that XML cannot hold, even escaped."""
    return _NOT_XML.sub(" ", text)


def text_width(text: str, font_size: float) -> float:
    """An upper estimate in pixels, for the usual sans-serif fonts."""

    def em(letter: str) -> float:
        if letter in "MWmw@%…&+=<>" or unicodedata.east_asian_width(letter) in "WF":
            return 1.0
        return 0.38 if letter in " ijlftI.,:;'!|()-" else 0.75 if letter.isupper() else 0.63

    return font_size * sum(map(em, text))


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def shortened(name: str, most: int) -> str:
    """Without its middle, since names often differ only at the end."""
    head = (most - 1) // 2
    return name if len(name) <= most else f"{name[:head]}…{name[head + 1 - most :]}"


def told_apart(names: Iterable[str], most: int) -> list[str]:
    """Shortened to `most` characters, but for names that would then read alike."""
    names = list(names)
    short = [shortened(name, most) for name in names]
    counts = Counter(short)
    return [name if counts[text] > 1 else text for name, text in zip(names, short, strict=True)]

"""The words that people and tools put at the top of a column, as `cells.simplified` leaves them."""

import re
from collections.abc import Iterable
from itertools import combinations

from gibcore.importer.cells import simplified

_THING = "node|vertex|gene|protein|prot|user|paper|author|item|sample|entity|interactor|uniprot"
_KEY = "id|name|symbol|accession"

NODE = rf"(?:{_THING})s?(?:{_KEY})?|{_KEY}|sharedname"
SOURCE = rf"(?:source|src|from|start|head|bait|citing)(?:{_THING})?(?:{_KEY})?"
TARGET = rf"(?:target|tgt|dst|dest|destination|to|end|tail|prey|cited)(?:{_THING})?(?:{_KEY})?"
WEIGHT = r"(?:edge|combined)?(?:weight|score|confidence)s?"
EDGE_DETAIL = rf"{WEIGHT}|id|edgeid|suid|key|index|type|interaction|interactiontype|relation|label|selected"
LABEL = r"(?:label|class|category|categorie|classe|group|tag|annotation)s?\d*|y|target"
LABEL_DETAIL = rf"{WEIGHT}|split|(?:remark|note|comment|description|reference|source)s?|evidence(?:code)?"
FEATURES = r"x|feat|features?|embeddings?"
SPLIT = r"split|set|part|partition|subset"
ROW_NUMBER = r"|unnamed0|index"


def matching(columns: Iterable[str], pattern: str) -> list[str]:
    return [column for column in columns if re.fullmatch(pattern, simplified(column))]


def named_ends(columns: list[str]) -> tuple[str, str] | None:
    sources, targets = matching(columns, SOURCE), matching(columns, TARGET)
    for source in sources:
        # "source" often names a database; "from" and "to" beside it are then the ends.
        if simplified(source) == "from" and (to := matching(targets, "to")):
            return source, to[0]
    return (sources[0], targets[0]) if sources and targets else None


def numbered_ends(columns: list[str]) -> tuple[str, str] | None:
    """Two columns such as protein1 and protein2, or Gene A and Gene B."""
    about_nodes = matching(columns, rf".*(?:{_THING}|{_KEY}).*")
    for first, second in combinations(about_nodes[:50], 2):
        a, b = simplified(first), simplified(second)
        differences = [x + y for x, y in zip(a, b, strict=False) if x != y]
        if len(a) == len(b) and differences in (["12"], ["ab"], ["21"], ["ba"]):
            return first, second
    return None

"""The words that people and tools put at the top of a column, as `cells.simplified` leaves them."""

import re
from collections.abc import Iterable

from gibcore.importer.read.cells import simplified

_THING = "node|vertex|gene|protein|prot|user|paper|author|item|sample|entity|interactor|uniprot|orf|locus"
_KEY = "id|idx|name|symbol|accession"

NODE = rf"(?:{_THING})s?(?:{_KEY})?|{_KEY}|sharedname"
ABOUT_NODES = rf".*(?:{_THING}|{_KEY}).*"
IDENTIFIER = (
    r"(?!.*(?:[aeiou]id|acid|lipid|valid|grid|brid)$).*(?:id|ids|idx|accession)|(?:node)?index|key|unnamed\d+"
)

SOURCE = rf"(?:source|src|from|head|bait|citing|tf|regulator)(?:{_THING})?(?:{_KEY})?|start(?:{_THING}|id)+"
TARGET = (
    rf"(?:target|tgt|dst|dest|destination|to|tail|prey|cited)(?:{_THING})?(?:{_KEY})?|end(?:{_THING}|id)+"
)
WEIGHT = r"(?:edge)?weights?|w"
COMBINED = r"(?:combined|total|overall)(?:score|weight)"
STRENGTH = (
    r".*(?:weight|score|confidence|similarity|corr|count(?!r|y)|strength|probability|frequency|affinity|jaccard|cosine"
    r"|pearson|spearman|importance).*|w|r|rho|cor|pcc|sim|conf|prob|freq|n|lls|mi|sign|rating|value|amount"
)
# Less is closer, or may be.
DISTANCE = r".*(?:dist|dissim|cost|length|pval|qval|padj|fdr|evalue|rank).*|p|q"
CHANNEL = (  # STRING's
    r"(?:neighbou?rhood|(?:gene)?fusion|(?:phylogenetic)?cooccurr?ence|coexpression|experiment|database"
    r"|(?:automated)?textmining).*"
)
EDGE_TYPE = r"(?:edge|link|interaction|relation|relationship)?types?|etype|interaction|rel|relation(?:ship)?"
EDGE_TYPE += r"|channel|network|layer"
# Said of an edge, but neither an end nor a weight.
EDGE_DETAIL = (
    r"id|(?:edge|interaction|link|row)id|.*interactionid|suid|key|index|selected|label|pmids?|pubmed.*|tax.*"
    r"|organism.*|chr|chrom|chromosome|start|end|stop|pos|position|year|date|timestamp|timeset|homology"
    r"|directed|(?:train|val|valid|test)mask"
)

LABEL = r"(?:node)?(?:label|class|classe)s?\d*|target|y|(?:go)?terms?(?:id|name)?|goid"
LABEL_LIKE = (
    rf"{LABEL}|.*(?:label|class|categor|group|tag|annotation|type|cluster|louvain|leiden|communit|module"
    r"|topic|function|pathway).*"
)
DESCRIPTION = r".*(?:description|summary|definition|fullname|longname).*|desc|info|title|annotation|product"
LABEL_DETAIL = (
    r".*(?:description|definition|evidence|pubmed).*|(?:weight|score|confidence|remark|note|comment|reference"
    r"|source|synonym)s?|alias(?:es)?|qualifier|pmids?|tax(?:on)?(?:id)?|aspect|namespace|ontology|date"
)
FEATURES = r"x|feats?|features?|embeddings?"
SPLIT = r"split|set|part|partition|subset"
MASK = r"(?:is)?(?:train|training|val|valid|validation|test|testing)(?:mask)?"

NAME = (
    rf"(?:preferred|display|standard|common|official|approved|hgnc|external)?(?:{_THING})?(?:name|symbol)s?"
)
ALIAS = r".*(?:alias|synonym|prev|othername|altname|alternat).*"
# What Gephi, Cytoscape, yEd and igraph attach to nodes for drawing them.
DRAWING = r"suid|selected|viz|size|r|g|b|z|colou?r|shape.*|pos|position|graphics|id|pid|name|sharedname"


def says(column: str, pattern: str) -> bool:
    return bool(re.fullmatch(pattern, simplified(column)))


def matching(columns: Iterable[str], pattern: str) -> list[str]:
    return [column for column in columns if says(column, pattern)]


def split_columns(columns: list[str]) -> list[str]:
    """The column “split”, or masks such as train_mask. “test” alone may be a label or a feature."""
    masks = matching(columns, MASK)
    return matching(columns, "split") + (masks if len(masks) > 1 else matching(masks, ".*mask"))


def are_twins(first: str, second: str) -> bool:
    """Two names such as protein1 and protein2, or Gene A and Gene B."""
    a, b = simplified(first), simplified(second)
    differences = [x + y for x, y in zip(a, b, strict=False) if x != y]
    return len(a) == len(b) and differences in (["12"], ["ab"], ["21"], ["ba"], ["xy"])


def names_ends(row: list[str]) -> bool:
    return bool(matching(row, f"{SOURCE}|start") and matching(row, f"{TARGET}|end"))


def names_twins(row: list[str]) -> bool:
    about = matching(row[:50], ABOUT_NODES)
    return any(are_twins(first, second) for first in about for second in about)

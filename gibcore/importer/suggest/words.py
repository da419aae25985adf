"""The words that people and tools put at the top of a column, as `cells.simplified` leaves them."""

import re
from collections.abc import Iterable

from gibcore.importer.read.cells import simplified

_ANY = "node|vertex|entity|interactor|participant"
_GENE = "gene|protein|prot|uniprot|entrez|ensembl|orf|locus"
_THING = f"{_ANY}|{_GENE}|user|paper|author|item|sample"
_PERSON = r"user|customer|person|member|author|actor|student|patient|reviewer|player|employee|buyer|voter"
_OBJECT = (
    r"gene|mirna|drug|compound|chemical|disease|phenotype|pathway|cell|sample|item|product|movie|film|book"
    r"|song|track|artist|game|business|paper|article|document|word|tag|course|event|group|venue|company|recipe"
)
_KEY = "id|idx|name|symbol|accession"

NODE = rf"(?:{_THING})s?(?:{_KEY})?|{_KEY}|sharedname"
ABOUT_NODES = rf".*(?:{_THING}|{_KEY}|index).*"
IDENTIFIER = (
    r"(?!.*(?:[aeiou]id|acid|lipid|valid|grid|brid)$).*(?:id|ids|idx|accession)|(?:node)?index|key|unnamed\d+"
    rf"|(?:{_PERSON}|{_OBJECT})id"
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
EDGE_TYPE += r"|channel|network|layer|metaedge"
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
TAXON = r"(?:ncbi)?tax(?:on)?(?:id)?"
FEATURES = r"x|feats?|features?|embeddings?"
ROW_ID = r"(?:node|new|old|original)?(?:id|idx|index)|unnamed\d+"
# The last word over numbers that stand for something, and do not measure it.
ID_WORD = rf"(?:{_THING}|{_PERSON}|{_OBJECT}|uu|gu|pm|tax|u)?id|identifier|accession|isbn|entrez"
CODE_WORD = r"(?:zip|post|postal)?code|zip|key|phone|cluster|community"
# Text that says what a node is or does, and so may restate its labels.
ALWAYS_DESCRIPTION = r".*(?:description|definition).*|.*descr?"
MOSTLY_DESCRIPTION = (
    r".*(?:summary|annotation|function|designation|longname|genename|proteinname|nomenclature).*"
    r"|(?:note|comment|remark|detail)s?|info|product"
)
# Text that is the node itself, or that it wrote, however long.
OWN_TEXT = r".*(?:text|abstract|bio|body|content|review|message|tweet|post|title|headline|lyrics|profile).*"
SPLIT = r"split|set|part|partition|subset"
MASK = r"(?:is)?(?:train|training|val|valid|validation|test|testing)(?:mask)?"

NAME = (
    rf"(?:preferred|display|standard|common|official|approved|hgnc|external)?(?:{_THING})?(?:name|symbol)s?"
)
ALIAS = r".*(?:alias|synonym|prev|othername|altname|alternat).*"
# What Gephi, Cytoscape, yEd and igraph attach to nodes for drawing them.
DRAWING = r"suid|selected|viz|size|r|g|b|z|colou?r|shape.*|pos|position|graphics|id|pid|name|sharedname"

NODE_KIND = rf"(?:{_ANY})?(?:type|kind)"
NODE_TYPE = rf"(?:{_ANY})(?:type|kind)|ntype|bipartite"
# Words in the name of an end's column that do not say what its nodes are.
_FILLER = (
    rf"{_ANY}|{_KEY}|index|key|code|no|nr|num|number|numeric|new|column|col|row|unnamed|left|right|first|second"
    r"|source|src|from|start|head|origin|tgt|dst|dest|destination|to|end|tail|bait|prey|citing|cited|in|out"
    r"|subject|object|sender|receiver|recipient|target"
)
_GENE_ROLE = "tf|regulator|kinase|substrate|ligand|receptor"
# Whatever the other end is, these are one too.
_PEER = r"friend|follow.*|neighbou?r|parent|child|partner|contact|peer|reference|similar|related|trust.*"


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


def parts_of(column: str) -> list[str]:
    """The words in a name such as movieId or Protein_A."""
    return [part.lower() for part in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+", column)]


def thing(column: str) -> str:
    """What a column's nodes are, as movie for movieId and gene for Protein A. "" if it does not say."""
    parts = parts_of(column)
    known = f"{_PERSON}|{_OBJECT}|{_GENE}|{_FILLER}"
    parts = [re.sub(rf"^({known})(?:{_KEY})?s?$", r"\1", part) for part in parts]
    parts = [part for part in parts if not says(part, f"(?:{_FILLER})+|[a-z]")]
    parts = ["gene" if says(part, f"{_GENE}|{_GENE_ROLE}") else part for part in parts]
    return (matching(parts, f"{_PERSON}|{_OBJECT}") or ["_".join(parts)])[-1]


def things_at_ends(source: str, target: str) -> tuple[str, str]:
    """What the nodes at the two ends are: the same word twice, unless the names suggest two things."""
    first, second = thing(source), thing(target)
    if says(first, _PEER) or says(second, _PEER) or are_twins(source, target):
        return (own := second if says(first, _PEER) else first), own
    if first and second and (first in second or second in first):  # a site, and a linked site
        return (own := min(first, second, key=len)), own
    return (first or "source", second or "target") if first or second else ("", "")


def are_different_things(kinds: list[str]) -> bool:
    """Whether no node can be two of these. A user may be an author."""
    return len(matching(kinds, _OBJECT)) + bool(matching(kinds, _PERSON)) == len(kinds)


def kind_columns(ends: tuple[str, str], columns: list[str]) -> list[str]:
    """The columns that give each end's kind, as x_type and y_type do for x_id and y_id; or none."""
    stems = [re.sub(rf"(?:{_KEY}|index)(?=[12ab]?$)", "", simplified(end)) for end in ends]
    kinds = {re.sub("type|kind", "", simplified(c)): c for c in matching(columns, ".*(?:type|kind).*")}
    return [kinds[stem] for stem in stems] if len(kinds.keys() & stems) == 2 else []


def names_ends(row: list[str]) -> bool:
    return bool(matching(row, f"{SOURCE}|start") and matching(row, f"{TARGET}|end"))


def names_twins(row: list[str]) -> bool:
    about = matching(row[:50], ABOUT_NODES)
    return any(are_twins(first, second) for first in about for second in about)

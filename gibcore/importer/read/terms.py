"""An ontology's terms, from an OBO file or from a table of children and parents."""

import io
import re
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from gibcore.errors import GibError
from gibcore.importer.options import Options
from gibcore.importer.read import files
from gibcore.importer.report import Report

RELATIONS = ("is_a", "part_of")  # a node with the child has the parent too; that is not so for `regulates`
_UNUSED_TAGS = r"(?m)^(?:def|comment|synonym|xref|subset|property_value):.*\n"  # most of GO's text


@dataclass(frozen=True)
class Terms:
    source: str
    ids: pd.Index  # the terms in use
    links: pd.DataFrame  # the ids of a `child` and its `parent`
    names: dict[str, str] = field(default_factory=dict)
    # Alternative and obsolete ids, with the terms in use that stand for each. There may be none.
    retired: dict[str, list[str]] = field(default_factory=dict)
    order_assumed: bool = False  # nothing said which column holds the children


def from_obo(path: Path, options: Options, report: Report) -> Terms:
    import obonet  # it brings in NetworkX

    text = re.sub(_UNUSED_TAGS, "", files.text(path, options, report, "bytes of markup"))
    # obonet needs an empty line before each stanza, and complains of a header without a name.
    text = f"ontology: unnamed\n{text}".replace("\n[", "\n\n[")
    with files.parsing(path, "OBO"):
        network = obonet.read_obo(io.StringIO(text), ignore_obsolete=False)
    stanzas = dict(network.nodes(data=True))
    current = {term: tags for term, tags in stanzas.items() if tags.get("is_obsolete") != "true"}
    if not current:
        raise GibError(f"{path.name} holds no [Term]. Download it again.")

    successors = {term: tags.get("replaced_by", []) for term, tags in stanzas.items() if term not in current}
    successors |= {other: [term] for term, tags in stanzas.items() for other in tags.get("alt_id", [])}
    # An id that has no stanza, and is only named as a parent, may be an alternative id.
    current = {term: tags for term, tags in current.items() if tags or term not in successors}
    retired = {term: _in_use(term, successors, current) for term in successors if term not in current}

    links = []
    for child, target, relation in network.edges(keys=True):
        if relation in RELATIONS and child in current:
            for parent in retired.get(target, [target]):
                # In GO, a function may be part of a process. The aspects are kept apart, as in go-basic.
                namespaces = {current[term].get("namespace") for term in (child, parent)} - {None}
                if relation == "is_a" or len(namespaces) < 2:
                    links.append((child, parent))
    names = {term: re.sub(r"\\(.)", r"\1", tags["name"]) for term, tags in current.items() if "name" in tags}
    pairs = pd.DataFrame(links, columns=["child", "parent"], dtype="str")
    return Terms(path.name, pd.Index(list(current), dtype="str"), pairs, names, retired)


def _in_use(term: str, successors: dict[str, list[str]], current: dict[str, dict]) -> list[str]:
    """The terms in use that stand for a retired one. A replacement may have been replaced in turn."""
    met = [term]
    for each in met:
        if each not in current:
            met += [successor for successor in successors.get(each, []) if successor not in met]
    return [each for each in met if each in current]

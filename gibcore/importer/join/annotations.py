"""Which rows of a table of annotations count: by qualifier, evidence code and aspect, as GO has them."""

import numpy as np
import pandas as pd

from gibcore.errors import GibError, unknown
from gibcore.importer.options import Options
from gibcore.importer.read.table import Table
from gibcore.importer.report import Report, quoted
from gibcore.importer.suggest import words

_EXPERIMENTAL = ("EXP", "IDA", "IPI", "IMP", "IGI", "IEP", "HTP", "HDA", "HMP", "HGI", "HEP")
_INFERRED = ("IBA", "IBD", "IKR", "IRD", "ISS", "ISO", "ISA", "ISM", "IGC", "RCA", "TAS", "NAS", "IC", "IEA")
_ASPECTS = {
    "process": ("p", "bp", "bpo", "biological_process"),
    "function": ("f", "mf", "mfo", "molecular_function"),
    "component": ("c", "cc", "cco", "cellular_component"),
}
_ASPECT_OF = {spelling: aspect for aspect, others in _ASPECTS.items() for spelling in (aspect, *others)}


class CannotFilter(GibError):
    """The table lacks the column that an option filters by."""


def counted(table: Table, others: list[str], options: Options, report: Report) -> np.ndarray:
    """A mask of the rows that count. `others` are the columns that hold neither nodes nor labels."""
    keep = np.ones(len(table.frame), bool)

    def leave_out(rows: pd.Series, key: str, why: str) -> None:
        report.tally(key, (keep & rows.to_numpy()).sum(), "row", f"Left out {{}} of {table.name} {why}")
        keep[rows.to_numpy()] = False

    for column in words.matching(others, "qualifiers?"):
        leave_out(table.text(column).str.contains(r"(?i)^NOT\b|^NOT_"), "denied", "with the qualifier NOT")
    evidence = words.matching(others, "(?:go)?evidence(?:code)?")
    for column in evidence:
        leave_out(table.text(column) == "ND", "no_data", "whose evidence code ND says that nothing is known")
    if options.evidence:
        codes = _column(table, evidence, "evidence").str.upper()
        leave_out(
            ~_has_evidence(codes, options.evidence), "other_evidence", f"by evidence={options.evidence}"
        )
        report.found.setdefault("labels", {})["evidence"] = options.evidence
    if options.aspect:
        wanted = [aspect.strip().lower() for aspect in options.aspect.split(",")]
        if stray := [aspect for aspect in wanted if aspect not in _ASPECT_OF]:
            raise unknown("aspect", stray[0], _ASPECTS)
        given = _column(
            table, words.matching(others, "(?:go)?(?:aspect|namespace|ontology|category)"), "aspect"
        )
        aspects = given.str.lower().str.replace(" ", "_").map(_ASPECT_OF)
        leave_out(
            ~aspects.isin([_ASPECT_OF[aspect] for aspect in wanted]), "other_aspect", "of another aspect"
        )
    if (options.evidence or options.aspect) and not keep.any():
        raise GibError(f"No row of {table.name} has that evidence and aspect. Ask for others.")
    return keep


def _column(table: Table, found: list[str], option: str) -> pd.Series:
    if not found:
        raise CannotFilter(
            f"{table.name} has no column “{option}” among {quoted(table.columns, 10)}. Leave {option} unset."
        )
    return table.text(found[0])


def _has_evidence(codes: pd.Series, option: str) -> pd.Series:
    """`option` lists the codes to keep, or with a minus sign those to leave out."""
    wanted: list[str] = []
    unwanted: list[str] = []
    known = {*_EXPERIMENTAL, *_INFERRED, "ND", *codes.unique()}
    for word in option.upper().replace(",", " ").split():
        code = word.removeprefix("-")
        if code not in known and code != "EXPERIMENTAL":
            raise unknown("evidence code", code, ["experimental", *sorted(known)])
        (wanted if code == word else unwanted).extend(_EXPERIMENTAL if code == "EXPERIMENTAL" else [code])
    return (codes.isin(wanted) | (not wanted)) & ~codes.isin(unwanted)

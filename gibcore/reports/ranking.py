"""A ranking's report. It only reads the `Ranking` that it is given, so the ranking package may import it."""

from __future__ import annotations

from datetime import date
from importlib.metadata import version
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gibcore import __version__
from gibcore.evaluation.clusters import SIGNIFICANT
from gibcore.figures.svg import BLUE, GREY
from gibcore.reports import inputs
from gibcore.reports.charts import Axis, Chart, Series
from gibcore.reports.document import (
    Block,
    Charts,
    Column,
    Document,
    Facts,
    Heading,
    Items,
    Note,
    Picture,
    Table,
    Verdict,
    counted,
    in_a_row,
)
from gibcore.reports.references import with_references

if TYPE_CHECKING:
    from gibcore.ranking.result import Ranking
    from gibcore.ranking.trust import Trust

ON_PAGE, IN_WORKBOOK = 50, 1000  # candidates with their reasons
LABELS_SHOWN, MEMBERS_NAMED = 10, 500


def ranking_report(ranking: Ranking, dataset: str = "") -> str:
    """A web page that needs no other file. With the `dataset`'s name, it also says how that was imported."""
    return _document(ranking, dataset, _tables(ranking, ON_PAGE)).to_html()


def ranking_workbook(ranking: Ranking, dataset: str = "") -> bytes:
    """The report's words and tables, with more candidates, and the rank of every node."""
    tables, every = _tables(ranking, IN_WORKBOOK), ranking.table().drop(columns="list")
    return _document(ranking, dataset, tables).to_workbook(tables | {"Every node": every})


def _tables(ranking: Ranking, most: int) -> dict[str, pd.DataFrame]:
    graph, candidates = ranking.graph, _with_ranks(ranking, ranking.candidates(most))
    labels, modules = ranking.enrichment(), ranking.modules()
    titles = dict(zip(graph.label_names, graph.label_titles, strict=True))
    return {
        "Candidates": candidates,
        "Modules": modules,
        "Shortlist": _with_ranks(ranking, ranking.shortlist()) if len(modules) else pd.DataFrame(),
        "Entries": _entries(ranking),
        "Enriched labels": labels.assign(
            label_name=labels["label"].map(titles), description=labels["label"].map(dict(graph.names.labels))
        ),
        "Networks": ranking.networks() if len(graph.edge_attributes.networks) > 1 else pd.DataFrame(),
    }


def _with_ranks(ranking: Ranking, candidates: pd.DataFrame) -> pd.DataFrame:
    return candidates.assign(rank=ranking.ranks(candidates.index))[["rank", *candidates]]


def _entries(ranking: Ranking) -> pd.DataFrame:
    graph, entries = ranking.graph, ranking.entries
    rows = [(text, "member", node) for text, node in entries.matched.items()]
    rows += [("", "accepted", node) for node in np.setdiff1d(ranking.listed, entries.nodes)]
    rows += [("", "negative", node) for node in ranking.negatives]
    used = pd.DataFrame(rows, columns=["entry", "status", "number"])
    used = used.join(graph.table(used.pop("number").to_numpy()).reset_index(drop=True))
    unused = [(text, "ambiguous") for text in entries.ambiguous]
    unused += [(text, "not in the graph") for text in entries.unknown]
    return pd.concat([used, pd.DataFrame(unused, columns=["entry", "status"])], ignore_index=True)


def _document(ranking: Ranking, dataset: str, tables: dict[str, pd.DataFrame]) -> Document:
    where = f" in {dataset}" * bool(dataset)
    versions = {"gibcore": __version__, **{name: version(name) for name in ("numpy", "scipy")}}
    return Document(
        f"Candidates for {ranking.name}",
        f"A ranking from {counted(len(ranking.listed), 'member')}{where}. Made on {date.today()}.",
        {
            "Verdict": _verdict(ranking),
            "Modules": _modules(tables["Modules"], tables["Shortlist"]),
            "Candidates": _candidates(ranking, tables["Candidates"]),
            "Enriched labels": _labels(tables["Enriched labels"]) if ranking.graph.num_labels else [],
            "Networks": _networks(tables["Networks"]),
            "Methods": with_references(_methods(ranking, len(tables["Modules"]) > 0)),
            "Inputs": [*inputs.blocks(ranking.graph, dataset), *_list(ranking)],
            "Versions": [Facts(versions)],
        },
    )


def _verdict(ranking: Ranking) -> list[Block]:
    question, checked = "Does the list hang together in the graph?", ranking.trust
    if checked is None:
        answer, _, why = ranking.verdict.partition(". ")
        return [Verdict(question, answer, "unknown", why)]
    tone, advice = "good", "Any one candidate may still be wrong."
    if not checked.predictable:
        tone, advice = "bad", "Don't rely on these candidates."
    elif not checked.reaches_the_top:
        tone, advice = "mixed", "Either the signal is weak, or many other nodes fit as well as the members."
    evidence = checked.verdict.replace(f" {checked.headline}.", "")
    return [Verdict(question, checked.headline, tone, f"{evidence} {advice}"), Charts([_recovery(checked)])]


def _recovery(checked: Trust) -> Chart:
    tops = np.geomspace(0.001, 1, 60)
    x, own, (low, high) = 100 * tops, checked.found(tops)[0], checked.band(tops)
    return Chart(
        "Finding held-out members again",
        "A list that hangs together lies above the random lists.",
        Axis("Top of the ranking (%)", (0.1, 1, 10, 100), log=True),
        Axis("Held-out members found (%)", (0, 25, 50, 75, 100)),
        [
            Series(
                "Range of the random lists", np.r_[x, x[::-1]], 100 * np.r_[low, high[::-1]], GREY, "area"
            ),
            Series("This list", x, 100 * own, BLUE),
        ],
    )


def _modules(table: pd.DataFrame, shortlist: pd.DataFrame) -> list[Block]:
    if table.empty:
        return []
    columns = {
        "module": Column("Module", "d"),
        "name": Column("Name"),
        "size": Column("Size", "d"),
        "p": Column("p", ".2f"),
        "members": Column("Members, the most central first"),
        "candidates": Column("Its own best candidates"),
    }
    return [
        f"The list has {len(table)} modules: groups of members that lie close together in the graph, and "
        "apart from each other. Each is named by an enriched label, or else by its most central members.",
        Table(table, columns),
        Heading("Shortlist"),
        "It follows the scores, but moves a module's best candidate up if the module has had too few places. "
        "Candidates near no module get a few places in the same way.",
        _candidate_table(shortlist),
    ]


def _candidate_table(table: pd.DataFrame) -> Table:
    columns = {
        "rank": Column("Rank", "d"),
        "name" if "name" in table else "node": Column("Node", below="node"),
        "module": Column("Module", ".0f"),
        "score": Column("Score", ".2f"),
        "specificity": Column("Above random", ".1f"),
        "members": Column("Because of members"),
        "neighbours": Column("Through neighbours"),
        "description": Column("Description"),
    }
    return Table(table, columns)


def _candidates(ranking: Ranking, table: pd.DataFrame) -> list[Block]:
    return [
        Picture(ranking.figure().to_svg()),
        f"These are the best {len(table):,} of the nodes outside the list. A score orders them, and is no "
        "probability. “Above random” is how many standard deviations it lies above the node's scores from "
        "random lists; it is near 0 for a hub that any list ranks high. The members and neighbours named are "
        "those that add most to the score.",
        _candidate_table(table),
    ]


def _labels(table: pd.DataFrame) -> list[Block]:
    columns = {
        "label_name": Column("Label", below="description"),
        "members": Column("Nodes", "d"),
        "fold": Column("Times expected", ".1f"),
        "q": Column("q", ".2g"),
    }
    blocks: list[Block] = []
    for among, title in (("members", "In the list"), ("candidates", "Among the top candidates")):
        rows = table[table["among"] == among]
        blocks += [
            Heading(title),
            Note(f"{counted(len(rows), 'label')} with q < {SIGNIFICANT}{_first(len(rows), LABELS_SHOWN)}."),
            *[Table(rows.head(LABELS_SHOWN), columns)] * bool(len(rows)),
        ]
    return [
        *blocks,
        "“Times expected” is a label's share here over its share of all labelled nodes. Any list's "
        "candidates share labels, since they are neighbours, so their q is never below the list's own p.",
    ]


def _networks(table: pd.DataFrame) -> list[Block]:
    if table.empty:
        return []
    columns = {
        "network": Column("Network"),
        "links": Column("Links in the list", ",d"),
        "lift": Column("Lift", "z.3f"),
        "q": Column("q", ".3f"),
        "share": Column("Share", ".0%"),
    }
    return [
        "Lift is how much more a network's edges add to a member's score than to another node's. A network "
        f"gets a share only if it joins the members more closely than random lists (q < {SIGNIFICANT}).",
        Table(table, columns),
    ]


def _methods(ranking: Ranking, has_modules: bool) -> list[str]:
    graph, checked = ranking.graph, ranking.trust
    signals = ["its links to the members", "the neighbours that it shares with them", "longer random walks"]
    signals += [
        "its likeness to them in spectral coordinates" + " and features" * (graph.features is not None)
    ]
    accepted, negatives = len(ranking.listed) - len(ranking.entries.nodes), len(ranking.negatives)
    sentences = [
        f"Nodes were ranked with GIB Studio {__version__}, from a list of "
        f"{counted(len(ranking.listed), 'member')}.",
        f"Of these, {accepted:,} had been accepted from an earlier ranking." * bool(accepted),
        inputs.sentence(graph),
        f"A node's score is a weighted sum of {in_a_row([*signals, 'its degree'])}.",
        "The weights start from fixed values, and a logistic regression of the members against other nodes "
        "adapts them to the list. No label is read.",
        f"The list came with {counted(negatives, 'negative')}. A negative is ranked last, and counts against "
        "nodes like it." * bool(negatives),
    ]
    if checked:
        sentences += [
            "To check the list, its members were split into folds, and each fold was ranked from the others. "
            f"The same was done for {len(checked.places) - 1} random lists of the same size and degrees, and "
            "p compares the geometric means of the held-out ranks.",
            "Accepted candidates and negatives took no part in the check." * bool(accepted or negatives),
        ]
    if graph.node_types is not None:
        sentences.append("Candidates and random lists were kept to the node types of the members.")
    if has_modules:
        sentences.append(
            "Modules were found by average linkage on the members' spectral coordinates. Each was compared, "
            "by a scan statistic, with the best cluster of each of as many random lists."
        )
    if graph.num_labels:
        sentences.append(
            "Labels were tested for enrichment by a one-sided hypergeometric test, with control of the false "
            "discovery rate (Benjamini and Hochberg, 1995)."
        )
    return sentences


def _list(ranking: Ranking) -> list[Block]:
    graph, entries = ranking.graph, ranking.entries
    groups = {
        "Members": entries.nodes,
        "Accepted": np.setdiff1d(ranking.listed, entries.nodes),
        "Negatives": ranking.negatives,
    }
    named = [
        f"{title} ({len(nodes):,}{_first(len(nodes), MEMBERS_NAMED)}): "
        f"{', '.join(graph.titles[nodes[:MEMBERS_NAMED]])}."
        for title, nodes in groups.items()
        if len(nodes)
    ]
    return [Heading("The list"), Items([*filter(None, [entries.reading]), *named, *entries.problems(graph)])]


def _first(count: int, shown: int) -> str:
    return f", of which these are the first {shown:,}" * (count > shown)

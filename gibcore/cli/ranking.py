"""The command that ranks nodes from a list."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from gibcore import console
from gibcore.cli.options import Json, check_apart
from gibcore.errors import GibError, unknown

if TYPE_CHECKING:
    from gibcore.ranking.result import Ranking

SHOWN = 10
_TABLE = "If the list is a table"


def rank(
    dataset: Annotated[str, Argument(help="A dataset, labelled or not.")],
    list_: Annotated[Path, Option("--list", help="Ids, names or aliases, or a GMT of many lists.")],
    out: Annotated[
        Path | None, Option(help="Write every node's rank: .csv, .xlsx, .parquet, .md or .tex.")
    ] = None,
    report: Annotated[Path | None, Option(help="Write a single list's report, to hand over: .html.")] = None,
    negatives: Annotated[Path | None, Option(help="A list of nodes known not to belong.")] = None,
    figure: Annotated[Path | None, Option(help="Draw a single list: .svg or .graphml.")] = None,
    column: Annotated[
        str | None, Option(help="The column of nodes, by name or number, or all.", rich_help_panel=_TABLE)
    ] = None,
    where: Annotated[
        list[str] | None,
        Option(
            help='A cut-off, such as "padj < 0.05" or "|log2FC| > 1"; repeatable.', rich_help_panel=_TABLE
        ),
    ] = None,
    top: Annotated[int | None, Option(help="Take only so many entries.", rich_help_panel=_TABLE)] = None,
    lowest: Annotated[
        str | None, Option(help="For --top: those lowest in this column.", rich_help_panel=_TABLE)
    ] = None,
    highest: Annotated[
        str | None, Option(help="For --top: those highest in this column.", rich_help_panel=_TABLE)
    ] = None,
    module: Annotated[int | None, Option(help="Rank from this module of the list alone.")] = None,
    json: Json = False,
) -> None:
    """Rank all nodes by how well they belong with a list. No training is needed."""
    from gibcore import storage
    from gibcore.exports.tables import WRITERS
    from gibcore.figures.figure import check_ending
    from gibcore.ranking import cache, entries, tables
    from gibcore.ranking.result import Ranking
    from gibcore.ranking.selection import Selection

    if out and out.suffix.lower() not in WRITERS:
        raise unknown("table format", out.suffix, WRITERS)
    if report and report.suffix.lower() != ".html":
        raise unknown("report format", report.suffix, [".html"])
    if figure:
        check_ending(figure)
    outputs = {"--out": out, "--figure": figure, "--report": report}
    check_apart({"--list": list_, "--negatives": negatives}, outputs)
    selection = Selection.of(column, where, top, lowest, highest)
    given = entries.read(list_)
    if len(given) > 1 and (figure or report or module is not None or not out):
        raise GibError(
            f"{list_.name} holds {len(given):,} lists. Give --out for their table, and no option that "
            "is for a single list, such as --figure."
        )
    with console.bar() as bar:
        graph, prepared = cache.opened(dataset, lambda stage, done: bar.show(stage, done, 1))
    lists = entries.match_all(graph, given, selection)
    against = entries.match_negatives(graph, negatives or ())
    facts: dict[str, dict[str, Any]] = {
        name: {"matched": len(each.nodes), "unknown": each.unknown, "ambiguous": list(each.ambiguous)}
        for name, each in lists.items()
    }
    ranking = None
    skipped: dict[str, str] = {}
    if len(lists) > 1:
        table, skipped = tables.rank_all(graph, prepared, lists, against.nodes)
        assert out is not None
        with storage.user_file(out) as file:
            WRITERS[out.suffix.lower()](table, file)
    else:
        ((name, only),) = lists.items()
        if only.reading:
            console.note(only.reading)
        ranking = Ranking(graph, prepared, only, name, against.nodes, dataset=dataset)
        if module is not None:
            ranking = ranking.for_module(module)
        facts[name]["reading"] = only.reading
        facts[name] |= {"verdict": ranking.verdict, "trust": ranking.trust and ranking.trust.summary()}
        facts[name]["modules"] = ranking.modules().to_dict("records")
        if figure:
            ranking.figure().save(figure)
        for path in filter(None, (out, report)):
            ranking.save(path)
    for sentence in tables.remarks(graph, lists, against, skipped):
        console.note(sentence)
    if json:
        rows = [{"list": name, **each, "skipped": skipped.get(name)} for name, each in facts.items()]
        console.as_json({"dataset": dataset, "lists": rows})
    elif ranking:
        _show(ranking)
    else:
        print(f"Ranked {graph.num_nodes:,} nodes for each of {len(lists) - len(skipped):,} lists.")


def _show(ranking: "Ranking") -> None:
    print(f"Matched nodes: {len(ranking.listed):,}. {ranking.verdict}\n")
    if len(modules := ranking.modules()):
        print(f"The list has {len(modules)} modules. The shortlist below makes room for them.\n")
        rows = modules.drop(columns="members").itertuples(index=False)
        console.table(["Module", "Name", "Members", "p", "Its own best candidates"], rows)
        print()
    top = ranking.shortlist() if len(modules) else ranking.candidates(SHOWN)
    top = top.drop(columns="description", errors="ignore")
    top = top.astype({"score": float, "specificity": float})
    if "module" in top:
        top["module"] = top["module"].astype("string").fillna("")
    console.table([column.capitalize() for column in top], top.itertuples(index=False))


COMMANDS = (rank,)

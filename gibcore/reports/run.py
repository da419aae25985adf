"""A run's report. However many labels the run has, the page shows a few; the workbook scores them all."""

from __future__ import annotations

from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gibcore.evaluation import trust
from gibcore.evaluation.clusters import sample_rows
from gibcore.evaluation.glossary import CLUSTER_SCORES, CURVES, IN_CONTEXT, METRICS
from gibcore.figures.svg import BLUE, GREY, ORANGE
from gibcore.reports import candidates, embedding, inputs, methods
from gibcore.reports.charts import Axis, Chart, Series
from gibcore.reports.document import Block, Charts, Column, Document, Facts, Heading, Items, Table, Verdict
from gibcore.reports.references import with_references

if TYPE_CHECKING:
    from gibcore.runs.store.stored import StoredRun

LABELS_SHOWN, POINTS = 20, 1000
_PARTS = {"val": "Validation", "test": "Test", "all": "All labelled"}
_UNIT = (0, 0.25, 0.5, 0.75, 1)


class RunReport:
    """With a `label`, it has more candidates, for that label alone."""

    def __init__(self, run: StoredRun, label: str | None = None) -> None:
        self.run, self.predicts = run, run.has("predictions")
        wanted = self.predicts or label is not None  # a run without predictions then says why it has none
        self.candidates = candidates.tables(run, self.labels, label) if wanted else {}
        self.clusters = embedding.table(run) if run.kind.label_free else pd.DataFrame()

    def to_html(self) -> str:
        return self._document().to_html()

    def to_workbook(self) -> bytes:
        tables = {"Clusters": self.clusters}
        if self.predicts:
            listed = [
                self.run.graph.label_table(np.full(len(table), number)).join(table.reset_index(drop=True))
                for number, table in self.candidates.items()
            ]
            tables = {
                "Scores": self._scores(),
                "Labels": self.labels,
                "Candidates": pd.concat(listed),
            } | tables
        return self._document().to_workbook(tables)

    @cached_property
    def labels(self) -> pd.DataFrame:
        """By label number, with the surest first."""
        table = self.run.label_scores()
        table.insert(1, "label_name", self.run.graph.label_titles)
        return table.sort_values("auc_low", ascending=False, kind="stable")

    def _document(self) -> Document:
        run, ended = self.run, date.fromtimestamp(self.run.summary["ended_at"])
        sections = {"Verdicts": self._verdicts()}
        if self.predicts:
            sections |= {
                "Scores": self._score_table(),
                "Labels": self._label_blocks(),
                "Candidates": candidates.blocks(run, self.labels, self.candidates),
            }
        sections |= {
            "Clusters": embedding.blocks(run, self.clusters) if len(self.clusters) else [],
            "Edge values": self._edge_checks(),
            "Networks": self._networks(),
            "Training": self._curves(),
            "Methods": with_references(methods.sentences(run)),
            "Inputs": inputs.blocks(run.graph, run.spec.dataset, run.spec.fingerprint),
            "Settings and versions": self._settings(),
        }
        about = f"{run.kind.title} {'applied to' if run.spec.source else 'on'} {run.spec.dataset}"
        subtitle = f"{about}. " * bool(run.record.name) + f"Run {run.id}, {run.record.status} on {ended}."
        return Document(run.record.name or about, subtitle, sections)

    def _verdicts(self) -> list[Block]:
        run = self.run
        found: list[Block] = [Items(run.spec.warnings)] if run.spec.warnings else []
        if not self.predicts:
            why = run.summary["facts"].get("unscored", "This graph has no training labels.")
            evidence = f"This run has embeddings only, and nothing to check them against. {why}"
            return [*found, Verdict("Is the embedding of use?", *trust.ANSWERS["unknown"], evidence)]
        test = run.metrics["test"]
        if doubts := run.doubts():
            found.append(Verdict("Is there cause for doubt?", "Yes", "bad", " ".join(doubts)))
        found.append(_verdict(trust.graph_helps(test, same_model="explanations" in run.kind.abilities)))
        rivals = {"against_control": "the control without edges", "against_vote": "a plain neighbour vote"}
        tallies = [
            "Against {}, label by label: {} won, {} tied and {} lost.".format(
                rival, *(f"{(self.labels[column] == result).sum():,}" for result in ("win", "tie", "loss"))
            )
            for column, rival in rivals.items()
            if self.labels[column].notna().any()
        ]
        if test.get("missing_ap") is not None:
            tallies.append(
                "When a fifth of the test nodes' annotations are hidden, they are found again with an "
                f"average precision of {test['missing_ap']:.3f}, against {test['missing_ap_network']:.3f} "
                f"without the nodes' other labels and {test['missing_ap_chance']:.3f} by guessing."
            )
        return [*found, Items(tallies)] if tallies else found

    def _scores(self) -> pd.DataFrame:
        values = pd.DataFrame(self.run.metrics, dtype=float).rename(columns=_PARTS).dropna(how="all")
        keys = [key for key in METRICS if key in values.index and key not in IN_CONTEXT]
        # The columns say which nodes a score is over, so the glossary's words on that are left out.
        terms = [CLUSTER_SCORES.get(key, METRICS[key]) for key in keys]
        return pd.DataFrame(terms, keys, ["Score", "Meaning"]).join(values)

    def _score_table(self) -> list[Block]:
        numbers = {part: Column(part, ".3f") for part in _PARTS.values()}
        table = self._scores()
        return [Table(table, {"Score": Column("Score"), **numbers, "Meaning": Column("Meaning")})] * (
            not table.empty
        )

    def _label_blocks(self) -> list[Block]:
        table = self.labels
        if (scored := table.dropna(subset="auc")).empty:
            return ["No label can be scored: that needs test nodes both with it and without it."]
        columns = {
            "label_name": Column("Label"),
            "positives": Column("Test positives", ",d"),
            "auc": Column("AUC", ".3f"),
            "interval": Column("95% interval", "s"),
            "control_auc": Column("Control's AUC", ".3f"),
            "against_control": Column("Against control"),
            "vote_auc": Column("Vote's AUC", ".3f"),
            "against_vote": Column("Against vote"),
            "ap": Column("AP", ".3f"),
        }
        shown = scored.head(LABELS_SHOWN)
        interval = shown["auc_low"].map("{:.2f} to ".format) + shown["auc_high"].map("{:.2f}".format)
        about = "Labels are ordered by the lower end of their test AUC's interval."
        if len(shown) < len(table):
            about += f" These are the best {len(shown)} of {len(table):,}, and so flatter the run."
        about += " The vote is the share of a node's neighbours that carry the label in training."
        return [_label_charts(scored), about, Table(shown.assign(interval=interval), columns)]

    def _edge_checks(self) -> list[Block]:
        if not (self.predicts and self.run.has("probability")):
            return []
        checks = trust.in_words(self.run.metrics["test"] | self.run.summary["facts"])
        return [
            "Edge probabilities show what the model listened to, which is no proof that two nodes affect "
            "each other. These checks use the last layer and the test nodes.",
            *map(_verdict, checks),
        ]

    def _networks(self) -> list[Block]:
        if not self.run.has("network_lift"):
            return []
        names = list(self.run.graph.edge_attributes.networks)
        table = pd.DataFrame({"network": names, "share": self.run.network_shares()})
        return [
            "A network's share is its part in lifting the logits of a label's members, over all labels. A "
            "network that clearly helps no label has none.",
            Table(
                table.sort_values("share", ascending=False),
                {"network": Column("Network"), "share": Column("Share", ".0%")},
            ),
        ]

    def _curves(self) -> list[Block]:
        history = self.run.history()
        if len(history) < 2:
            return []
        history = history.iloc[sample_rows(len(history), POINTS)]
        charts = [
            Chart(
                *CURVES[key],
                Axis("Epoch"),
                Axis(CURVES[key].title),
                [Series("", history["epoch"], history[key])],
            )
            for key in ("loss", "val_macro_auc", "node_graph")
            if key in history
        ]
        return [Charts(charts)]

    def _settings(self) -> list[Block]:
        spec, summary = self.run.spec, self.run.summary
        chosen = {"method": spec.method, "preset": spec.preset, "seed": spec.seed}
        changes = (
            f"Changed from the preset: {spec.changes}." if spec.changes else "The preset was not changed."
        )
        where = {"device": summary["device"], "digest of the code": spec.code or "not recorded"}
        matching: list[Block] = [Heading("How the graphs were matched"), Items(spec.notes)]
        return [
            changes,
            Facts(chosen | methods.settings_in_effect(self.run)),
            Heading("Software"),
            Facts(summary["versions"] | where),
            *(matching if spec.notes else []),
        ]


def _verdict(check: trust.Check) -> Verdict:
    figure = f"{check.title}: {check.figure}. " * (check.grade != "unknown")
    return Verdict(check.question, *trust.ANSWERS[check.grade], figure + check.finding, check.cutoffs)


def _label_charts(scored: pd.DataFrame) -> Charts:
    about = "A dot for each label." if len(scored) <= POINTS else f"{POINTS:,} labels at random."
    scored = scored.iloc[sample_rows(len(scored), POINTS)]
    rival = "control" if scored["control_auc"].notna().any() else "vote"
    diagonal = Series("", [0, 1], [0, 1], GREY, "dotted")
    results = scored[f"against_{rival}"].fillna("not judged")
    by_result = [
        Series(result.capitalize(), rows[f"{rival}_auc"], rows["auc"], colour, "dots")
        for result, colour in {"not judged": GREY, "tie": GREY, "win": BLUE, "loss": ORANGE}.items()
        if len(rows := scored[results == result])
    ]
    auc = Chart(
        f"AUC against the {rival}",
        f"{about} The model is ahead above the line.",
        Axis(f"{rival.capitalize()}'s AUC", _UNIT),
        Axis("Model's AUC", _UNIT),
        [diagonal, *by_result],
    )
    ap = Chart(
        "Average precision against chance",
        f"{about} Guessing would score on the line.",
        Axis("Share of test nodes with the label", _UNIT),
        Axis("Model's AP", _UNIT),
        [diagonal, Series("", scored["prevalence"], scored["ap"], BLUE, "dots")],
    )
    return Charts([auc, ap])

"""Methods from users' own files, packages, scripts and notebooks. The examples are the manual's."""

import json
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.special import logit

import gibcore
from gibcore.data import store
from gibcore.errors import GibError
from gibcore.graph.splits import Part, make_split
from gibcore.models.extensions import outside
from gibcore.models.registry import METHODS
from gibcore.runs import control, exports, worker
from gibcore.runs.execute import train_here
from gibcore.runs.store import records
from gibcore.studies import cluster, studies
from tests.app.test_pages import VIEWS, opened, said
from tests.helpers import ROOT, cli, make_graph, train, until

PAGE = (ROOT / "docs" / "own-method.md").read_text("utf-8")
EXAMPLES = dict(re.findall(r"```py\n# (\S+)\n(.*?)```", PAGE, re.DOTALL))
CONSTANT = """
import numpy as np
from gibcore import Outcome, Task, register
{}
class Constant(Task):
    def finish(self):
        return Outcome({{"predictions": np.full(self.problem.graph.labels.shape, VALUE)}})

register("constant", Constant, like="vote")
"""


@pytest.fixture(autouse=True)
def small(monkeypatch):
    store.register("small", make_graph())
    monkeypatch.setattr(outside, "_entries", {})
    monkeypatch.setattr(outside, "_attempts", {})


@pytest.fixture
def write(tmp_path):
    def written(name, text=None):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(EXAMPLES[name] if text is None else text)
        return path

    return written


def value(run):
    return float(gibcore.open_run(run.id).array("predictions").mean())


def queued_here(monkeypatch):
    monkeypatch.setattr("gibcore.runs.queue.wake", worker.work)


def test_the_manuals_commands_train_a_pyg_model_here_and_in_a_worker(write, tmp_path):
    write("mine.py")
    for line in re.findall(r"\$ gibcore (.*)", PAGE):
        done = cli(*shlex.split(line.replace("demo", "small")), cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    assert "GraphSAGE" in done.stdout
    found = sorted((r.spec.method, r.spec.settings.get("aggregate"), r.status) for r in records.listing()[0])
    assert found == [("gcn", None, "finished"), ("sage", "max", "finished"), ("sage", "mean", "finished")]


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_pyg_model_learns_and_sees_no_held_out_label(write, preset):
    outside.add(write("mine.py"))
    graph = make_graph(300)
    graph = replace(graph, split=make_split(graph, 0))
    other = replace(graph, labels=graph.labels ^ (graph.split == Part.TEST)[:, None])
    trained, flipped = (train(g, "sage", preset, epochs=8) for g in (graph, other))
    untrained = train(graph, "sage", preset, epochs=1, learning_rate=1e-12)
    np.testing.assert_array_equal(*(run.outcome.arrays["predictions"] for run in (trained, flipped)))
    assert trained.metrics["test"]["macro_auc"] > 0.7
    assert trained.progress.history[-1]["bce"] < 0.9 * untrained.progress.history[0]["bce"]


def test_variants_change_the_loss_and_keep_what_their_method_can_do(write):
    outside.add(write("variants.py"))
    plain, same, sparse = (
        gibcore.train("small", method, epochs=2, **changes)
        for method, changes in (("mlgib", {}), ("mlgib-l1", {"l1": 0}), ("mlgib-l1", {"l1": 1}))
    )
    np.testing.assert_allclose(same.array("predictions"), plain.array("predictions"), atol=1e-5)
    assert sparse.history()["l1"].iloc[-1] < same.history()["l1"].iloc[-1]
    total = sparse.explain("node 0", "Label 0")["contribution"].sum()
    assert total == pytest.approx(logit(sparse.probabilities(0)[0]), abs=1e-3)
    assert gibcore.train("small", "sgib-l1", epochs=1, width=8).predict("small").has("predictions")
    assert control.specify("small", "mlgib-deep").settings == plain.spec.settings | {
        "layers": 3,
        "epochs": control.specify("small").settings["epochs"],
    }


def test_a_bare_task_is_scored_and_resumes_exactly(write):
    outside.add(write("others.py"))
    assert gibcore.train("small", "frequencies").metrics["test"]["macro_auc"] == 0.5
    spec = control.specify("small", "factors", changes={"epochs": 4})
    cut = train_here(spec, watcher=lambda _, rows: len(rows) == 2 and control.stop(records.listing()[0][0]))
    resumed, unbroken = (gibcore.open_run(train_here(run).id) for run in (cut, spec))
    np.testing.assert_array_equal(resumed.array("embeddings"), unbroken.array("embeddings"))
    assert (cut.status, resumed.has("predictions")) == ("stopped", True)
    assert "cannot be applied" in resumed.lacks("transfer")


@pytest.mark.parametrize("where", ["file", "neighbour", "package"])
def test_an_edit_outdates_only_that_methods_runs(write, where, tmp_path, monkeypatch):
    queued_here(monkeypatch)
    if where == "package":
        write("site/mine_pkg/__init__.py", "")
        write("site/mine_pkg/methods.py", CONSTANT.format("from .values import VALUE"))
        write("site/mine-1.dist-info/METADATA", "Name: mine\nVersion: 1\n")
        write("site/mine-1.dist-info/entry_points.txt", "[gibcore.methods]\nmine = mine_pkg.methods\n")
        edited = write("site/mine_pkg/values.py", "VALUE = 0.25")
        monkeypatch.syspath_prepend(tmp_path / "site")
    else:
        edited = write("values.py", "VALUE = 0.25")
        file = write("own.py", CONSTANT.format("VALUE = 0.25" if where == "file" else "from values import *"))
        outside.add(file)
        edited = file if where == "file" else edited

    def runs():
        gibcore.study("methods", "small", ["vote", "constant"], seeds=1)
        return studies.listing()[0][0].runs()

    first = runs()
    assert runs() == first
    edited.write_text(edited.read_text().replace("0.25", "0.75"))
    vote, constant = runs()
    assert (vote, value(first[1]), value(constant)) == (first[0], 0.25, 0.75)
    assert [run.spec.outdated for run in first] == [False, True]


def test_a_live_worker_sees_an_edit(write):
    wait = "import pathlib, time\nwhile not pathlib.Path({!r}).exists(): time.sleep(0.02)"
    started, go = (str(write(name, "").with_suffix(".now")) for name in ("started", "go"))
    slow = CONSTANT.format("VALUE = 0.25").replace(
        "        return", f"        open({started!r}, 'w'); exec({wait.format(go)!r})\n        return"
    )
    outside.add(file := write("own.py", slow))
    first, second = (control.submit(control.specify("small", "constant", seed=seed)) for seed in range(2))
    until(Path(started).exists)
    file.write_text(slow.replace("0.25", "0.75"))
    Path(go).touch()
    until(lambda: records.read(second.id).status == "finished")
    assert [(value(run), records.read(run.id).spec.outdated) for run in (first, second)] == [
        (0.25, True),
        (0.75, False),
    ]


def test_two_folders_may_have_modules_of_one_name(write):
    for name, number in (("a", 0.25), ("b", 0.75)):
        write(f"{name}/values.py", f"VALUE = {number}")
        text = CONSTANT.format("from values import VALUE").replace('"constant"', repr(name))
        outside.add(write(f"{name}/own.py", text))
    assert [value(gibcore.train("small", name)) for name in "ab"] == [0.25, 0.75]


def test_a_notebooks_method_trains_in_its_process_and_is_never_reused(monkeypatch):
    queued_here(monkeypatch)
    exec(CONSTANT.format("VALUE = 0.25"), cells := {})
    found = []
    for cells["VALUE"] in (0.25, 0.75):
        gibcore.study("methods", "small", ["constant", "vote"], seeds=1)
        found.append(studies.listing()[0][0].runs())
    assert ([value(runs[0]) for runs in found], found[0][1]) == ([0.25, 0.75], found[1][1])
    with pytest.raises(GibError, match="Only this process"):
        control.submit(control.specify("small", "constant"))
    with pytest.raises(GibError, match="A cluster cannot train"):
        cluster.require_methods(studies.plan("methods", ["small"], ["constant"]), "ray://127.0.0.1:1")


def test_a_script_reuses_its_runs_until_it_is_edited(write):
    study = '\nimport gibcore; gibcore.study("methods", "small", "constant", seeds=1)'
    for number in (0.25, 0.25, 0.75):
        script = write("script.py", CONSTANT.format(f"VALUE = {number}") + study)
        subprocess.run([sys.executable, script], check=True)
    assert [value(run) for run in records.listing()[0]] == [0.75, 0.25]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def broken(:", "SyntaxError"),
        ("import absent_library", r"bad.py, line 2.*No module named 'absent_library'"),
        ("raise SystemExit(3)", "SystemExit"),
        ("pass", "registers no method"),
        ("register('fine', like='gcn'); register('gcn', like='gcn')", "taken by GIB Studio"),
        ("register('constant', like='gcn')", r"taken by .*own\.py"),
        ("register('a:b', like='gcn')", "small letters"),
        ("register('x', like='mlgibb')", "Did you mean 'mlgib'"),
        ("register('x', like='gcn', default={'widht': 3})", "Did you mean 'width'"),
        ("register('x', like='gcn', settings={'sizes': [1]})", "a number, a bool or text"),
        ("register('x', like='gcn', settings={'seed': 1})", "cannot be named"),
        ("register('x', dict, like='gcn')", "no task class"),
        ("register('x', gibcore.PyGClassifier, like='gcn')", "must define build"),
        ("gibcore.train('small', 'vote')", "starts a run whenever"),
    ],
)
def test_a_broken_file_says_why_and_takes_nothing_else_down(write, text, message):
    outside.add(write("own.py", CONSTANT.format("VALUE = 0.25")))
    outside.add(write("bad.py", "import gibcore; gibcore.register('fine', like='gcn')"))
    bad = write("bad.py", f"import gibcore; from gibcore import register\n{text}")
    for use in (lambda: gibcore.train("small", "fine"), lambda: outside.add(bad)):
        with pytest.raises(GibError, match=message):
            use()
    assert (list(outside.entries()), METHODS["gcn"].title) == (["constant"], "GCN")


@pytest.mark.parametrize(
    ("wrong", "message"), [("VALUE = 2.0", "probabilities"), ("VALUE = property()", "Training failed")]
)
def test_a_task_that_goes_wrong_fails_its_run(write, wrong, message):
    outside.add(write("own.py", CONSTANT.format(wrong)))
    with pytest.raises(GibError, match=message):
        gibcore.train("small", "constant")


def test_listing_runs_and_built_in_methods_load_no_outside_code(write, tmp_path):
    mark = tmp_path / "loaded"
    outside.add(write("own.py", CONSTANT.format(f"VALUE = 0.25; print('hello'); open({str(mark)!r}, 'w')")))
    gibcore.train("small", "constant")
    mark.unlink()
    code = (
        "import gibcore, sys; from streamlit.testing.v1 import AppTest\n"
        f"assert not AppTest.from_file({str(ROOT / 'app.py')!r}, default_timeout=60).run().exception\n"
        "assert 'torch' not in sys.modules; gibcore.train('small', 'vote')"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    assert not mark.exists()
    assert json.loads(cli("train", "small", "--method", "constant", "--json").stdout)["status"] == "finished"


def test_a_workspace_names_no_code_and_its_runs_open_without_their_method(write, home, tmp_path, monkeypatch):
    monkeypatch.setattr("gibcore.runs.queue.wake", lambda: None)
    outside.add(file := write("variants.py"))
    study = studies.plan("methods", ["small"], ["mlgib", "mlgib-l1", "sgib-l1"], 1, {"epochs": 1, "width": 8})
    runs = [gibcore.open_run(train_here(spec).id) for spec in study.to_do()[1:]]
    control.stop(cut := control.submit(control.specify("small", "mlgib-l1", changes={"l1": 1}), "cut"))
    assert not any(b"variants.py" in path.read_bytes() for path in home.rglob("*") if path.is_file())

    file.write_text(f"{file.read_text()}\nEDITED = True")
    assert "has changed since" in runs[0].lacks("explanations")
    outside.remove(file)
    source, target = runs[0].graph.node_ids[runs[0].graph.edges[0]]
    for run in runs:
        for page, parameters in VIEWS:
            opened(page, run=run.id, **parameters)
        for what in ("embeddings", "predictions", "candidates", "labels", "metrics", "history", "weights"):
            assert exports.to_bytes(run, what, exports.FORMATS[what][0])
    for app in (
        opened("edges", run=runs[0].id, node=target, source=source, target=target),
        opened("results", run=runs[1].id, tab="apply"),
        opened("train", repeat=runs[0].id),
        opened("studies", study=study.id),
    ):
        assert "is not installed here" in said(app)
    assert "Resume" not in [button.label for button in opened("results", run=cut.id).button]
    assert len(opened("runs").dataframe[0].value) == 3
    for action in (
        lambda: runs[0].explain(target, "Label 0"),
        lambda: runs[1].predict("small"),
        lambda: control.submit(records.read(cut.id)),
        lambda: cluster.finish(study, None),
    ):
        with pytest.raises(GibError, match="is not installed here"):
            action()
    assert "GIB" in cli("studies", study.id).stdout


def test_a_queued_run_whose_method_has_gone_fails_and_the_queue_moves_on(write):
    outside.add(file := write("own.py", CONSTANT.format("VALUE = 0.25")))
    lost, other = (
        control.submit(control.specify("small", name), wake=False) for name in ("constant", "vote")
    )
    file.unlink()
    assert "constant" not in METHODS
    worker.work()
    assert "is not installed here" in records.read(lost.id).error
    assert records.read(other.id).status == "finished"

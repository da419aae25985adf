import os
import shutil

import pytest

import gibcore
from gibcore.data import store
from gibcore.runs import control, deletion
from gibcore.runs.execute import train_here
from gibcore.runs.store import records
from gibcore.studies import studies
from tests.app.driver import BROWSER, PATIENCE, Server, chromium, settle
from tests.helpers import (
    AWKWARD,
    NOTHING_TO_LEARN,
    ODD_GRAPHS,
    background,
    directed,
    end_workers,
    epochs_for,
    make_graph,
    until,
    with_networks,
)
from tests.rivals.quick import DRAWN

SERVERS_OWN = ("locks", "logs")  # folders of the workspace in which its warm worker has files open


@pytest.fixture(scope="session")
def workspace(tmp_path_factory):
    """A folder with a run of every kind, each named after its kind, and a study of every kind."""
    folder = tmp_path_factory.mktemp("workspace")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIBCORE_HOME", str(folder))
        graphs = {"multi-label": make_graph(names=AWKWARD), "classes": make_graph(classes=True), **ODD_GRAPHS}
        edges = graphs["classes"].edges
        graphs["networks"] = with_networks(make_graph(), **{"<b>": (edges[::2], 2), "**": (edges[1::2], -1)})
        graphs["directed"] = directed(edges, graphs["classes"].labels)
        for name, graph in graphs.items():
            store.register(name, graph, {"notes": ["Read <img src=x> as **a**."]})
        for method in DRAWN:
            gibcore.train("multi-label", method, name=method, **epochs_for(method, 2))
        for name in list(graphs)[1:]:
            gibcore.train(name, "sgib" if name in NOTHING_TO_LEARN else "mlgib", name=name, epochs=2)
        with pytest.warns(UserWarning, match="2 networks that the original graph lacks"):
            gibcore.open_run("mlgib").predict("networks", name="applied")
        gibcore.open_run("sgib").predict("classes", name="sgib applied")
        gibcore.train("classes", "sgib", name="sgib on classes", epochs=2)
        gibcore.train("multi-label", name="paper", preset="paper", epochs=2)
        gibcore.train("multi-label", name="ablated", aib=False, hib=False, epochs=2)
        with control.claimed(control.specify("multi-label"), name="interrupted"):
            pass
        control.stop(control.submit(control.specify("multi-label"), "never started", wake=False))
        with pytest.raises(gibcore.GibError):
            gibcore.train("multi-label", name="failed", learning_rate=1e30)
        train_here(
            control.specify("multi-label"), "stopped", lambda *_: control.stop(records.find("stopped"))
        )
        for kind, about in studies.KINDS.items():
            grid = {key: values[:2] for key, values in about.sweep.items()} or {
                "width": [8, 16][: 1 + (kind == "grid")]
            }
            study = studies.plan(kind, ["classes"], about.methods[:2], 2, {"epochs": 1}, grid, kind)
            for run in study.to_do()[:3]:
                train_here(run)
    return folder


@pytest.fixture
def filled(workspace, home):
    shutil.copytree(workspace, home, dirs_exist_ok=True, ignore=shutil.ignore_patterns(*SERVERS_OWN))


@pytest.fixture(scope="session")
def shared_app(tmp_path_factory):
    """One server and one browser window for all tests, since each takes many seconds to warm up."""
    if not BROWSER:
        pytest.skip("needs Chromium on PATH")
    folder = tmp_path_factory.mktemp("served")
    environment = {"GIBCORE_HOME": str(folder / "home"), "XDG_CONFIG_HOME": str(folder / "config")}
    with Server(env=os.environ | environment) as server, chromium() as browser:
        window = browser.new_context(base_url=server.url, viewport={"width": 1280, "height": 1100})
        window.set_default_timeout(PATIENCE)
        yield window, folder / "home"
    end_workers(folder / "home")


@pytest.fixture
def home(home, request, monkeypatch):
    """A test that uses the shared server works in that server's workspace, and leaves it empty."""
    if "shared_app" not in request.fixturenames:
        yield home
        return
    _, served = request.getfixturevalue("shared_app")
    monkeypatch.setenv("GIBCORE_HOME", str(served))
    yield served
    deletion.delete(*(record.id for record in records.listing()[0] if record.status in records.ACTIVE))
    until(lambda: len(background(served)) == len(background(served, "gibcore.runs.warm_worker")))
    home.mkdir()
    for folder in served.iterdir():
        if folder.name not in SERVERS_OWN:
            folder.rename(home / folder.name)


@pytest.fixture
def page(shared_app, home):
    """A new tab, whose addresses are relative to the shared server: `page.goto("/runs")`."""
    tab = shared_app[0].new_page()
    yield tab
    tab.close()


@pytest.fixture
def visit(page):
    """Open a path in `page`, and wait until it is drawn."""

    def visit(path):
        page.goto(f"/{path}")
        settle(page)
        return page

    return visit

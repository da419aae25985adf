import shutil

import pytest

import gibcore
from gibcore.data import store
from gibcore.runs import control
from gibcore.runs.execute import train_here
from gibcore.runs.store import records
from gibcore.studies import studies
from tests.helpers import AWKWARD, NOTHING_TO_LEARN, ODD_GRAPHS, directed, make_graph, with_networks
from tests.rivals.quick import DRAWN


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
            gibcore.train("multi-label", method, name=method, epochs=2)
        for name in list(graphs)[1:]:
            gibcore.train(name, "sgib" if name in NOTHING_TO_LEARN else "mlgib", name=name, epochs=2)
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
    shutil.copytree(workspace, home)

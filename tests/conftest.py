import compileall
import gc
import os
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")  # tests run side by side, and their graphs are small
os.environ.setdefault("NUMBA_NUM_THREADS", "1")  # or UMAP would raise that number for the tests after it

import pytest
from streamlit.components.v2.component_manager import BidiComponentManager

from tests.helpers import ROOT, end_workers, make_graph


def pytest_sessionstart():
    # Where Python is told to keep no bytecode, each process that a test starts would compile the package.
    compileall.compile_dir(ROOT / "gibcore", quiet=2)


def pytest_collection_finish():
    gc.freeze()  # what has been imported stays, so the collector need not search it again and again


@pytest.fixture(scope="session", autouse=True)
def less_waiting():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(ROOT / "tests" / "startup"), prepend=os.pathsep)
        patch.setenv("STREAMLIT_RUNNER_POST_SCRIPT_GC", "false")  # a server's full collection at each redraw
        # Every AppTest would search all installed packages for components, which takes most of its time.
        patch.setattr(BidiComponentManager, "discover_and_register_components", lambda *_, **__: None)
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test has a workspace of its own, and leaves no process behind."""
    monkeypatch.setenv("GIBCORE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))  # where added methods are listed
    yield tmp_path / "home"
    end_workers(tmp_path / "home")


@pytest.fixture
def benchmark_folder():
    if not os.environ.get("GIBCORE_DATA"):
        pytest.skip("GIBCORE_DATA does not name a folder of benchmark files")
    return Path(os.environ["GIBCORE_DATA"])


@pytest.fixture
def graph():
    return make_graph()

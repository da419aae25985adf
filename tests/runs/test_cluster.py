import os
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import gibcore
from gibcore.data import store
from gibcore.models.extensions import outside, sources
from gibcore.runs.store import records
from tests.helpers import cli, command, make_graph, until

pytest.importorskip("ray", reason="needs the ray extra")

HEAD = """
import importlib.util, sys, ray
from ray._private.node import Node

def serve_clients(node, **_):
    if importlib.util.find_spec("grpc"):
        node._ray_params.ray_client_server_port = int(sys.argv[1])
        node.start_ray_client_server()

# Ray's API server asks cloud metadata addresses where it runs, even with usage statistics off.
assert Node.start_api_server
Node.start_api_server = serve_clients
small = {"num_cpus": 1, "num_gpus": 1, "object_store_memory": 10**8, "include_dashboard": False}
context = ray.init("local", _node_ip_address="127.0.0.1", **small)
print(context.address_info["gcs_address"], flush=True)
sys.stdin.read()
"""
STUDY = ["study", "methods", "small", "--method", "gcn", "--set", "epochs=3", "--ray"]


@pytest.fixture(scope="module")
def head(tmp_path_factory):
    """A one-slot cluster on loopback, with a GPU in name only. It cannot read our workspace."""
    with pytest.MonkeyPatch.context() as patch, socket.socket() as probe:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("GRPC_ENABLE_FORK_SUPPORT", "0")  # Ray forks a server for each client, which can crash
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # the switch for loopback only, on any system
        probe.bind(("127.0.0.1", 0))
        port, home = probe.getsockname()[1], tmp_path_factory.mktemp("head") / "home"
        probe.close()
        start, pipe = [sys.executable, "-c", HEAD, str(port)], subprocess.PIPE
        with subprocess.Popen(
            start,
            env=os.environ | {"GIBCORE_HOME": str(home), "XDG_CONFIG_HOME": str(home.parent)},
            stdin=pipe,
            stdout=pipe,
        ) as ray:
            address = ray.stdout.readline().decode().strip()
            assert address.startswith("127.0.0.1:")
            yield SimpleNamespace(process=psutil.Process(ray.pid), address=address, port=port, home=home)


@pytest.fixture(autouse=True)
def small():
    store.register("small", make_graph())


def training(head):
    for process in head.process.children(recursive=True):
        with suppress(psutil.Error):
            if "_train_remotely" in " ".join(process.cmdline()):
                return process


def patched(setup, *arguments):
    """The command line, after a line of setup."""
    script = (
        f"import psutil; from gibcore import cli; from gibcore.studies import cluster; {setup}; cli.main()"
    )
    return [sys.executable, "-c", script, *map(str, arguments)]


def test_a_study_runs_on_ray_and_outlives_a_worker(head):
    study = subprocess.Popen(
        patched(f"cluster.CLIENT_PORT = {head.port}", *STUDY, head.address, "--seeds", 1)
    )
    until(lambda: training(head)).kill()
    assert study.wait(300) == 0
    (record,), _ = records.listing()
    assert (record.status, head.home.exists()) == ("finished", False)
    remote, local = gibcore.open_run(record.id), gibcore.train("small", "gcn", epochs=3)
    assert remote.array("predictions") == pytest.approx(local.array("predictions"), abs=0.02)


def test_a_node_trains_an_outside_method_only_once_it_has_it(head, tmp_path, monkeypatch):
    (file := tmp_path / "mine.py").write_text("import gibcore; gibcore.register('mine', like='vote')")
    outside.add(file)
    study = ["study", "methods", "small", "--method", "mine", "--seeds", 1, "--ray", head.address]
    assert "'mine' is not installed here" in cli(*study).stderr
    with monkeypatch.context() as on_node:
        on_node.setenv("XDG_CONFIG_HOME", str(head.home.parent))
        sources.keep([Path(shutil.copy(file, head.home.parent))])
    assert cli(*study).returncode == 0
    assert [record.status for record in records.listing()[0]] == ["finished"]


def test_ray_client_serves_and_each_gpu_run_gets_a_new_process(head):
    pytest.importorskip("grpc", reason="needs ray[client]")
    study, workers = subprocess.Popen(command(*STUDY, f"ray://127.0.0.1:{head.port}", "--seeds", 2)), set()
    until(lambda: workers.add(training(head)) or study.poll() is not None, 300)
    assert [record.status for record in records.listing()[0]] == ["finished"] * 2
    assert len(workers - {None}) == 2


def test_a_machine_that_is_no_node_reaches_the_cluster_and_other_code_is_refused(head):
    pytest.importorskip("grpc", reason="needs ray[client]")
    # Ray and we both know a node by its processes.
    outside = f"psutil.process_iter = lambda *_: []; cluster.CLIENT_PORT = {head.port}"
    other = "from gibcore.runs.store import code; code.digest = lambda: 'other'"
    done = subprocess.run(
        patched(f"{outside}; {other}", *STUDY, head.address, "--seeds", 1), capture_output=True, check=False
    )
    (record,), _ = records.listing()
    assert (done.returncode, record.status) == (2, "failed")
    assert "other code" in record.error

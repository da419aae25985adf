import os
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

import gibcore
from gibcore.data import store
from gibcore.runs import records
from tests.helpers import command, make_graph, until

pytest.importorskip("ray", reason="needs the ray extra")

HEAD = """
import sys, ray
small = {"num_cpus": 1, "object_store_memory": 10**8, "include_dashboard": False}
context = ray.init("local", _node_ip_address="127.0.0.1", **small)
print(context.address_info["gcs_address"], flush=True)
sys.stdin.read()
"""


@pytest.fixture
def head(tmp_path, monkeypatch):
    """A one-slot cluster on loopback. Its workspace is another than ours, so it cannot read our files."""
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv(
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0"
    )  # the switch for loopback only, on any system
    env = os.environ | {"GIBCORE_HOME": str(tmp_path / "elsewhere")}
    with subprocess.Popen(
        [sys.executable, "-c", HEAD], env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        yield psutil.Process(process.pid), process.stdout.readline().decode().strip()


def training(head):
    for process in head.children(recursive=True):
        with suppress(psutil.Error):
            if "_train_remotely" in " ".join(process.cmdline()):
                return process


def test_a_study_runs_on_ray_and_outlives_a_worker(head, tmp_path):
    process, address = head
    assert address.startswith("127.0.0.1:")
    store.register("small", make_graph())
    study = subprocess.Popen(
        command(
            "study",
            "methods",
            "small",
            "--method",
            "mlgib",
            "--seeds",
            2,
            "--set",
            "epochs=3",
            "--ray",
            address,
        )
    )
    until(lambda: training(process)).kill()
    assert study.wait(300) == 0
    found, _ = records.listing()
    assert [record.status for record in found] == ["finished"] * 2
    assert not (tmp_path / "elsewhere").exists()
    remote, local = gibcore.open_run(found[0].id), gibcore.train("small", seed=found[0].spec.seed, epochs=3)
    assert remote.array("predictions") == pytest.approx(local.array("predictions"), abs=0.02)

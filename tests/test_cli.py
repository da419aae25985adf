import subprocess
import sys

import pandas as pd
import pytest

from gibcore.runs import control
from tests.helpers import ROOT, cli, cli_json

SAMPLES = ROOT / "assets" / "samples"
SEVEN = {"macro_auc", "micro_auc", "ranking_loss", "hamming_loss", "macro_ap", "micro_ap", "lrap"}


def test_import_train_list_and_export(tmp_path):
    files = [
        word
        for role in ("edges", "labels", "features", "split")
        for word in (f"--{role}", SAMPLES / f"{role}.csv")
    ]
    counts = cli_json("import", "my net", *files)
    assert [counts[key] for key in ("nodes", "edges", "labels", "labelled")] == [150, 552, 4, 120]
    assert cli_json("datasets")["datasets"][0]["name"] == "my net"
    trained = cli_json("train", "my net", "--method", "mlgib", "--seed", 1, "--set", "epochs=3")
    assert trained["epochs"] == 3
    assert trained["seconds"] > 0
    assert all(set(trained["metrics"][part]) >= SEVEN for part in ("val", "test"))
    assert cli("rename", trained["run"], "[red]first").returncode == 0
    assert "[red]first" in cli("runs").stdout
    assert [(row["run"], row["status"]) for row in cli_json("runs")["runs"]] == [(trained["run"], "finished")]
    cli_json("export", "[red]first", "predictions", "--out", tmp_path / "p.csv")
    given = pd.read_csv(SAMPLES / "split.csv").set_index("node")["split"]
    assert pd.read_csv(tmp_path / "p.csv").set_index("node")["split"][given.index].equals(given)
    assert cli("delete", trained["run"]).returncode == 0
    assert cli_json("runs") == {"runs": []}


def test_a_study_is_listed_shown_and_deleted_without_its_runs():
    made = cli_json("study", "methods", "demo", "--method", "vote", "--seeds", 2)
    assert [(row["study"], row["runs"]) for row in cli_json("studies")["studies"]] == [(made["study"], 2)]
    assert cli_json("studies", made["study"], "resume") == made
    assert "Deleted study" in cli("studies", made["study"], "delete").stderr
    assert (cli_json("studies")["studies"], len(cli_json("runs")["runs"])) == ([], 2)


@pytest.mark.parametrize(
    ("topic", "entry"), [([], "grace"), (["sgib"], "smoothing"), (["import"], "min_weight")]
)
def test_settings_are_listed(topic, entry):
    assert entry in cli("settings", *topic).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train dmo", "Did you mean 'demo'"),
        ("train demo --method mlgb", "Did you mean 'mlgib'"),
        ("train demo --set epochs=0", "Cannot set epochs"),
        ("train demo --set beta=nan", "Cannot set beta"),
        ("train demo --set width", "KEY=VALUE"),
        ("train demo --device tpu", "Unknown device"),
        ("export ../runs embeddings --out z.csv", "no run"),
        ("import mine --edges absent.csv", "absent.csv"),
        ("study sweep demo", "Unknown kind of study"),
    ],
)
def test_a_mistake_exits_2_and_names_the_cause(arguments, cause):
    done = cli(*arguments.split(), "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_the_shown_command_keeps_a_name_as_text():
    spec = control.specify("demo", changes={"beta": 0.01})
    shown = control.command_line("my (net) $x", "mlgib", "default", spec.settings, 3)
    assert shown == "gibcore train 'my (net) $x' --method mlgib --seed 3 --set beta=0.01"


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import gibcore.cli", {"torch", "pandas", "numpy", "streamlit"}),
        (
            "import gibcore.api, gibcore.runs.execute",
            {"streamlit", "plotly", "ray", "umap", "torch_geometric"},
        ),
        (
            "import pkgutil, gibcore.ui as ui\n"
            "for m in pkgutil.walk_packages(ui.__path__, 'gibcore.ui.'): __import__(m.name)",
            {"torch", "umap", "sklearn", "ray"},
        ),
    ],
    ids=["command line", "training", "app"],
)
def test_slow_imports_stay_lazy(code, unwanted):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"], text=True
    )
    assert "gibcore" in loaded.split()
    assert unwanted.isdisjoint(loaded.split())

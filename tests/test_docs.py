"""The manual's `sh` and `python` examples run, beside the sample files."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = {
    f"{page.stem}-{number}": block
    for page in PAGES
    for number, block in enumerate(
        re.findall(r"```(sh|python)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    )
    if ".venv" not in block[1]
}
LOOPS = [name for name in EXAMPLES if name.startswith("pyg-")]


@pytest.mark.parametrize("name", [name for name in EXAMPLES if name not in LOOPS])
def test_the_example_runs(name, tmp_path):
    language, code = EXAMPLES[name]
    folder = shutil.copytree(ROOT / "assets" / "samples", tmp_path / "work")
    env = os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    runner = ["sh", "-ec"] if language == "sh" else [sys.executable, "-c"]
    done = subprocess.run([*runner, code], cwd=folder, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert all((folder / file).stat().st_size for file in re.findall(r"--out (\S+)", code))


@pytest.mark.parametrize("name", LOOPS)
def test_the_training_loop_learns(name):
    code, trained, untrained = EXAMPLES[name][1], {}, {}
    exec(code, trained)
    exec(re.sub(r"for epoch in range\(\d+\)", "for epoch in []", code), untrained)
    assert trained["score"] > max(0.75, untrained["score"] + 0.1)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_reference_is_up_to_date():
    page = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))["page"]()
    assert (ROOT / "docs" / "reference.md").read_text("utf-8") == page, "Run docs/make_reference.py."


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"&& (\S+pytest.*)", (ROOT / "README.md").read_text("utf-8"))
    assert command in (ROOT / ".ci" / "run").read_text().splitlines()

"""The built wheel, installed outside the checkout. It borrows this environment's dependencies."""

import json
import os
import subprocess
import sys
import sysconfig

import pytest

from gibcore.ui.common.shell import PAGES
from tests.app.driver import BROWSER, Server, chromium, go, new_page, settle
from tests.helpers import ROOT


def test_the_wheel_trains_and_serves_every_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", ROOT], check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], check=True)
    python, installed = tmp_path / "env/bin/python", str(tmp_path / "env/bin/gibcore")
    (wheel,) = tmp_path.glob("dist/*.whl")
    subprocess.run(
        [sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", wheel], check=True
    )
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    found = subprocess.check_output([python, "-c", "import gibcore; print(gibcore.__file__)"], text=True)
    assert found.startswith(os.fspath(packages))

    trained = subprocess.check_output([installed, "train", "demo", "--method", "mlgib", "--json"])
    assert json.loads(trained)["metrics"]["test"]["macro_auc"] > 0.9
    if not BROWSER:
        pytest.skip("the pages need Chromium on PATH")
    with Server([installed, "app"]) as server, chromium() as browser:
        assert server.addresses() == {"127.0.0.1"}
        page, requests = new_page(browser), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(f"{server.url}/datasets?tab=upload")
        page.get_by_text("Sample files").wait_for()
        for name in PAGES[2:]:
            go(page, name.capitalize())
            settle(page)
            assert page.get_by_test_id("stAlertContentError").count() == 0
        assert page.get_by_test_id("stHeaderLogo").evaluate("logo => logo.naturalWidth") > 0
    assert all(url.startswith((server.url, "data:", "blob:")) for url in requests)

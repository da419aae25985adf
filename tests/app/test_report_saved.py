"""From a trained run to a saved report that opens offline, in a real Chromium."""

import pytest

import gibcore
from tests.app.driver import BROWSER, Server, chromium, new_page, settle
from tests.helpers import AWKWARD, make_graph

pytestmark = pytest.mark.skipif(not BROWSER, reason="needs Chromium on PATH")


def test_a_run_saves_a_report_that_opens_offline_and_its_files_have_telling_names(tmp_path):
    run = gibcore.train(make_graph(names=AWKWARD), name="my / run", epochs=2)
    with chromium() as browser:
        with Server() as server:
            page = new_page(browser)
            page.goto(f"{server.url}/export?run={run.id}&label=007")
            settle(page)
            names = []
            for key in ("report-html", "report-xlsx", "explanations-007-csv", "labels-xlsx"):
                with page.expect_download() as download:
                    page.locator(f"[class*={key}] button:visible").click()
                names.append(download.value.suggested_filename)
                download.value.save_as(tmp_path / names[-1])
        endings = ("report.html", "report.xlsx", "explanations-007.csv", "labels.xlsx")
        assert names == [f"my-run-{run.id}-{ending}" for ending in endings]

        page, requests = new_page(browser, offline=True), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address := (tmp_path / names[0]).as_uri())
        assert page.get_by_role("heading", name=AWKWARD[0]).is_visible()
        assert page.locator(".picture .node").first.is_visible()
        assert page.get_by_text("Does the graph help?").is_visible()
        assert requests == [address]

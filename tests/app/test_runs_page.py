"""Renaming in a real browser, whose popovers send their fields again when they close."""

import shutil

import pytest

from gibcore.runs import records
from tests.app.driver import BROWSER, Server, chromium, new_page, settle
from tests.app.test_pages import opened
from tests.helpers import ROOT, until


@pytest.fixture(autouse=True)
def stored(home):
    shutil.unpack_archive(ROOT / "tests/runs/workspace-v1.zip", home)


def names():
    return [record.name for record in records.listing()[0]]


@pytest.mark.skipif(not BROWSER, reason="needs Chromium on PATH")
def test_rename_changes_only_the_ticked_run_and_only_when_asked():
    def tick(row):
        table, box = page.locator(".dvn-scroller"), {"x": 16, "y": 33 * row + 50}
        table.hover(position=box)
        settle(page)  # the table takes a click only where the pointer has come to rest
        table.click(position=box, delay=60)
        settle(page)

    def field():
        page.get_by_role("button", name="Rename").click()
        return page.get_by_role("textbox", name="Name")

    before = names()
    with Server() as server, chromium() as browser:
        page = new_page(browser)
        page.goto(f"{server.url}/runs")
        settle(page)
        tick(0)
        field().fill("never saved")
        page.get_by_role("heading", name="Runs").click()
        page.get_by_role("textbox", name="Name").wait_for(state="hidden")
        tick(0)
        assert page.get_by_role("button", name="Rename").is_disabled()
        tick(1)
        assert names() == before
        box = field()
        assert box.input_value() == before[1]
        box.fill("better")
        box.press("Enter")
        until(lambda: names() != before)
        settle(page)
    assert names() == [before[0], "better", *before[2:]]


def test_a_folder_of_the_users_is_not_offered_for_deletion(home):
    (home / "runs" / "tensorboard").mkdir()
    assert not opened("runs").warning

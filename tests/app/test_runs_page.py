"""Ticking and renaming in a real browser, which sorts tables itself and sends closed fields again."""

import shutil

import pytest

from gibcore.runs import control, deletion
from gibcore.runs.store import records
from tests.app.driver import click_in_table, column, settle
from tests.app.test_pages import opened
from tests.helpers import ROOT, until


@pytest.fixture(autouse=True)
def stored(home):
    shutil.unpack_archive(ROOT / "tests/runs/workspace-v1.zip", home)


def names():
    return [record.name for record in records.listing()[0]]


def click(page, x, row):
    click_in_table(page.get_by_test_id("stMain"), x, row)
    settle(page)


def test_a_tick_stays_with_its_run_when_a_sorted_table_changes(visit):
    deletion.delete(*(record.id for record in records.listing()[0][3:]))
    for record, name in zip(records.listing()[0], "cab", strict=True):
        control.rename(record, name)
    page = visit("runs")
    click(page, 155, -1)  # the heading Name
    until(lambda: column(page, 3) == ["a", "b", "c"])
    click(page, 16, 0)
    page.get_by_role("button", name="Rename").click()
    page.get_by_role("textbox", name="Name").fill("z")
    page.get_by_role("button", name="Save").click()
    until(lambda: column(page, 3) == ["b", "c", "z"])
    settle(page)
    assert column(page, 1) == ["false", "false", "true"]
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("button", name="Yes, delete").click()
    until(lambda: len(names()) < 3)
    assert names() == ["c", "b"]


def test_rename_changes_only_the_ticked_run_and_only_when_asked(visit):
    def tick(row):
        click(page, 16, row)

    def field():
        page.get_by_role("button", name="Rename").click()
        return page.get_by_role("textbox", name="Name")

    before = names()
    page = visit("runs")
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

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from gibcore.errors import GibError
from gibcore.exports import tables, workbook
from tests.reports.reading import HOSTILE, sheets


def saved(table):
    return tables.to_bytes(table, ".xlsx")


def test_text_stays_text_in_cells_and_titles():
    texts = [
        *HOSTILE,
        "1-Mar",
        "http://a.b",
        "TRUE",
        "#N/A",
        " padded ",
        "a\x00\x1b\nb",
        "_x0041_",
        "é 中 🙂",
    ]
    content = saved(pd.DataFrame({"=title": texts}))
    assert sheets(content)["Table"] == [[text] for text in ["=title", *texts]]
    cells = openpyxl.load_workbook(io.BytesIO(content)).active["A"]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}
    assert {cell.number_format for cell in cells[1:]} == {"@"}


def test_numbers_stay_numbers_and_gaps_stay_empty():
    table = pd.DataFrame(
        {
            "single": np.float32([0.1, np.nan, np.inf]),
            "whole": pd.array([1, None, 3], "Int64"),
            "flag": [True, False, True],
            "text": ["a", None, ""],
        }
    )
    assert sheets(saved(table))["Table"][1:] == [
        [0.1, 1, True, "a"],
        ["", "", False, ""],
        ["inf", 3, True, ""],
    ]


def test_a_long_table_goes_on_in_further_sheets(monkeypatch):
    monkeypatch.setattr(workbook, "SHEET_ROWS", 2)
    found = sheets(saved(pd.DataFrame({"n": [1, 2, 3]})))
    assert found == {"Table": [["n"], [1], [2]], "Table 2": [["n"], [3]]}


def test_a_text_that_is_too_long_for_a_cell_shows_that_it_was_cut():
    assert sheets(saved(pd.DataFrame({"text": ["x" * 40_000]})))["Table"][1] == ["x" * 32_766 + "…"]


@pytest.mark.parametrize(("shape", "what"), [((1, 16_385), "columns"), ((200_001, 100), "cells")])
def test_a_table_beyond_the_limits_is_refused(shape, what):
    with pytest.raises(GibError, match=f"{what}, and this one needs"):
        saved(pd.DataFrame(np.zeros(shape, bool)))

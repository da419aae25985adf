"""A damaged cache is made again, and never shown."""

import numpy as np
import pandas as pd
import pytest

import gibcore
from gibcore.evaluation.projection import Projection
from gibcore.runs.store import projections


def flip(path, position):
    content = bytearray(path.read_bytes())
    content[position] ^= 0x10
    path.write_bytes(content)


@pytest.mark.parametrize(("pattern", "table"), [("*slices.parquet", "slices"), ("*pca*.npz", "coordinates")])
def test_no_flipped_bit_changes_a_table_or_picture(graph, pattern, table):
    run = gibcore.train(graph, "vote")
    sound = getattr(run, table)()
    (path,) = run.folder.glob(pattern)
    content = path.read_bytes()
    for position in np.linspace(0, len(content) - 1, 40).astype(int):
        flip(path, position)
        pd.testing.assert_frame_equal(getattr(run, table)(), sound)
        assert path.read_bytes() == content


def test_a_sound_cache_is_used(graph, monkeypatch):
    run = gibcore.train(graph, "vote")
    monkeypatch.delattr("gibcore.evaluation.slices.performance")
    monkeypatch.delattr("gibcore.runs.store.projections.project")
    assert len(run.slices()) > 0
    assert len(run.coordinates()) == graph.num_nodes


def test_a_projection_whose_progress_is_damaged_can_be_started_again(graph):
    run, how = gibcore.train(graph, "vote"), Projection(kind="tsne")
    projections._path(run.record, how, "json").write_text("{")
    assert projections.progress(run.record, how) is None

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.neighbors import NearestNeighbors

import gibcore
from gibcore.errors import GibError
from gibcore.evaluation.projection import NAMES, Projection, nearest, project
from gibcore.runs.store import projections
from tests.helpers import until

POINTS, GROUPS = make_blobs(120, 16, centers=3, random_state=0)


def draw(embeddings, **settings):
    return project(embeddings.astype(np.float32), Projection(iterations=50, **settings), lambda *_: None)


@pytest.mark.filterwarnings("error::FutureWarning")  # the command line would print it
@pytest.mark.parametrize("kind", NAMES)
def test_a_sample_keeps_its_groups_apart_and_repeats(kind):
    picture = draw(POINTS, kind=kind, points=90)
    groups = GROUPS[picture["nodes"]]
    closest = NearestNeighbors(n_neighbors=3).fit(picture["xy"]).kneighbors(return_distance=False)
    assert len(set(picture["nodes"])) == 90
    assert (groups[closest] == groups[:, None]).all()
    assert picture["trustworthiness"] > 0.85
    np.testing.assert_array_equal(picture["xy"], draw(POINTS, kind=kind, points=90)["xy"])


@pytest.mark.parametrize("kind", NAMES)
@pytest.mark.parametrize("points", [np.zeros((10, 4)), np.ones((40, 4)), POINTS[:, :1]])
def test_collapsed_embeddings_still_get_a_picture(kind, points):
    xy = draw(points, kind=kind)["xy"]
    assert xy.shape == (len(points), 2)
    assert np.isfinite(xy).all()


def test_too_few_nodes_are_sent_to_pca():
    with pytest.raises(GibError, match="UMAP needs at least 10 nodes"):
        draw(POINTS[:9], kind="umap")
    assert draw(POINTS[:3])["xy"].shape == (3, 2)


def test_nearest_is_by_cosine_and_leaves_the_node_out():
    similarity = cosine_similarity(POINTS)[5]
    nodes, found = nearest(POINTS, 5, np.zeros(120, bool))
    assert nodes.tolist() == np.argsort(-similarity)[1:11].tolist()
    assert found == pytest.approx(similarity[nodes])


def test_a_background_picture_is_cached_under_its_own_settings(graph):
    record, how = gibcore.train(graph, epochs=1).record, Projection(kind="tsne", iterations=50)
    assert projections.progress(record, how) is None
    projections.start(record, how)
    until(lambda: projections.cached(record, how))
    assert projections.cached(record, how.model_copy(update={"min_distance": 0.5}))  # only UMAP reads it
    assert projections.cached(record, how.model_copy(update={"perplexity": 5})) is None

import gibcore
from gibcore.results import model
from gibcore.ui.server import preload
from tests.helpers import make_graph, until


def test_a_shown_runs_model_and_clusters_are_ready_before_any_click():
    run = gibcore.train(make_graph(60), epochs=1)
    model.fitted.cache_clear()
    assert not any(run.folder.glob("cache-*k-means*"))
    preload.want(run)
    preload.start()
    until(lambda: any(run.folder.glob("cache-*k-means*")))
    assert model.fitted.cache_info().currsize == 1

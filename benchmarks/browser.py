"""The app in Chromium. A click is timed until the script has run and the page has drawn its result."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from benchmarks.features import finished_runs
from gibcore.runs import control, deletion
from gibcore.runs.store import records
from tests.app import driver
from tests.helpers import until

# Notes, in the page, when a click comes and when the script that it starts has ended and been drawn.
STOPWATCH = """
for (const type of ['pointerup', 'click'])
    addEventListener(type, () => { window.pressed = performance.now(); window.ended = 0; }, true);
new MutationObserver(changes => {
    if (changes.at(-1).target.getAttribute('data-test-script-state') === 'notRunning')
        requestAnimationFrame(() => { window.ended = performance.now(); });
}).observe(document, {subtree: true, attributeFilter: ['data-test-script-state']});
"""


def run(device: str) -> Iterator[dict[str, Any]]:
    runs = finished_runs(device, "5000-terms")
    with driver.chromium() as browser:
        page = driver.new_page(browser, height=1100)
        page.add_init_script(STOPWATCH)
        start = time.perf_counter()
        with driver.Server() as server:
            page.goto(server.url)
            page.get_by_role("button", name="Train the demo").wait_for()
            yield {"what": "first page from a cold start", "on": "", "first s": time.perf_counter() - start}

            for seed, when in enumerate(("at once", "after 5 s")):  # by then the worker has warmed up
                page.goto(f"{server.url}/train?dataset=pcg&seed={seed}")
                page.wait_for_timeout(5000 * seed)
                page.locator(".st-key-train button:visible").click()
                start = time.perf_counter()
                page.locator(".st-key-curve_bce .point").first.wait_for()
                seconds = time.perf_counter() - start
                yield {"what": "first point on the curve", "on": f"pcg, pressed {when}", "first s": seconds}
                page.get_by_text("The run finished").wait_for()

            for record in runs:
                yield from _clicks(page, server.url, record, record.spec.dataset)
            busy = control.submit(control.specify("blogcatalog", changes={"epochs": 9999, "patience": 9999}))
            try:
                until(lambda: busy.progress()["history"])
                yield from _clicks(page, server.url, runs[0], f"{runs[0].spec.dataset}, while training")
            finally:
                deletion.delete(busy.id)


def _two_hops(page: Any) -> None:
    page.get_by_role("button", name="Options").click()
    page.get_by_role("radio", name="2").last.click()
    page.keyboard.press("Escape")


def _clicks(page: Any, url: str, record: records.Record, on: str) -> Iterator[dict[str, Any]]:
    def tab(name: str) -> Callable[[], None]:
        return page.get_by_role("tab", name=name).click

    steps = {
        "Results": partial(driver.go, page, "Results"),
        "candidates": tab("Candidates"),
        "candidate to its edges": partial(driver.click_row_button, page, "candidate_table"),
        "move to a node": partial(driver.click_in_network, page, 1),
        "an edge, with what-if": partial(driver.click_in_network, page, 0.6),
        "close the edge": page.get_by_role("dialog").get_by_role("button", name="Close").click,
        "two hops": partial(_two_hops, page),
        "whole graph": tab("Whole graph"),
        "Subgraphs": partial(driver.go, page, "Subgraphs"),
        "300 nodes": partial(
            driver.pick,
            page.get_by_role("combobox", name="Nodes", exact=True),
            page.get_by_role("option", name="300"),
        ),
        "Embeddings": partial(driver.go, page, "Embeddings"),
        "recolour": partial(driver.choose, page, "Colour by", "Probability"),
        "pick a cluster": partial(driver.choose, page, "Pick a k-means cluster", "Cluster 1"),
        "Runs": partial(driver.go, page, "Runs"),
    }
    page.goto(f"{url}/export?run={record.id}")
    driver.settle(page)
    times: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(3):
        for name, step in steps.items():
            step()
            page.wait_for_function("window.ended > 0", polling=200)
            driver.settle(page)
            times[name].append(page.evaluate("(window.ended - window.pressed) / 1000"))
    for name, (first, *later) in times.items():
        yield {"what": name, "on": on, "first s": first, "later s": statistics.mean(later)}

"""A real server and a real Chromium, for the browser tests and the browser benchmark."""

import shutil
import socket
import subprocess
import urllib.request
from contextlib import contextmanager, suppress
from urllib.parse import parse_qsl, urlsplit

import psutil

from gibcore.ui.common.shell import SECTIONS
from tests.helpers import command, until

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


class Server:
    def __init__(self, start=None, **options):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url, self.start = f"http://127.0.0.1:{self.port}", start or command("app")
        self.options = options

    def __enter__(self):
        self.process = subprocess.Popen(
            [*self.start, "--server.port", str(self.port), "--server.headless", "true"], **self.options
        )
        until(self._healthy)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def addresses(self):
        return {
            c.laddr.ip for c in psutil.Process(self.process.pid).net_connections() if c.status == "LISTEN"
        }

    def _healthy(self):
        with suppress(OSError):
            return (
                urllib.request.build_opener(urllib.request.ProxyHandler({}))
                .open(f"{self.url}/_stcore/health")
                .read()
            )


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=BROWSER, args=[*QUIET, "--enable-unsafe-swiftshader"]
        )
        yield browser
        browser.close()


def new_page(browser, height=900, **options):
    page = browser.new_page(viewport={"width": 1280, "height": height}, **options)
    page.set_default_timeout(90_000)
    return page


def settle(page):
    """Wait until the script has run and its elements are drawn."""
    page.wait_for_function(
        """() => {
            const idle = document.querySelector('[data-test-script-state="notRunning"] h1')
                && !document.querySelector('[data-testid="stSkeleton"], [data-stale="true"]');
            window.calm = idle ? (window.calm || 0) + 1 : 0;
            return window.calm > 5 && !(window.calm = 0);
        }""",
        polling=100,
    )
    assert page.get_by_test_id("stException").count() == 0, page.get_by_test_id(
        "stException"
    ).first.inner_text()


def in_url(page):
    return dict(parse_qsl(urlsplit(page.url).query))


def shown_in_url(page, name, other_than=None):
    page.wait_for_url(lambda url: dict(parse_qsl(urlsplit(url).query)).get(name, other_than) != other_than)
    settle(page)
    return in_url(page)[name]


def go(page, title):
    section = next(section for section, names in SECTIONS.items() if title.lower() in names)
    if section:
        page.get_by_test_id("stTopNavSection").filter(has_text=section, visible=True).first.click()
    links = page.get_by_test_id("stTopNavDropdownLink" if section else "stTopNavLink")
    links.filter(has_text=title, visible=True).first.click()
    page.get_by_role("heading", name=title, level=1).wait_for()


def choose(page, label, option):
    settle(page)  # a redraw would close the open list
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option).first.click()


def click_row_button(page, table, row=0, x=36):
    """Tables are drawn on a canvas. Their buttons stand in the first column."""
    page.locator(f".st-key-{table} .dvn-scroller").click(position={"x": x, "y": 33 * row + 50}, delay=60)


def downloaded(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.path()


def click_in_network(page, reach, clicks=1):
    """Click on the way from the centre (0) to its most probable neighbour (1), which is straight above it."""
    markers = page.locator(".st-key-network .node .marker")
    markers.nth(1).scroll_into_view_if_needed()
    centre, neighbour = (markers.nth(index).bounding_box() for index in (0, 1))
    x, y = centre["x"] + centre["width"] / 2, centre["y"] + centre["height"] / 2
    y += reach * (neighbour["y"] + neighbour["height"] / 2 - y)
    page.mouse.click(x, y, click_count=clicks, delay=30)


def lasso(page, low, high):
    """Draw around a box of the embedding's plot."""
    corners = [point(page, x, y) for x, y in (low, (low[0], high[1]), high, (high[0], low[1]))]
    page.mouse.move(*corners[0])
    page.mouse.down()
    for corner in corners[1:]:
        page.mouse.move(*corner, steps=4)
    page.mouse.up()


def point(page, x, y):
    """Where a point of the embedding's plot is on the screen."""
    return page.locator(".st-key-embedding .js-plotly-plot").evaluate(
        """(plot, [x, y]) => {
            const {xaxis, yaxis} = plot._fullLayout, box = plot.getBoundingClientRect();
            return [box.left + xaxis._offset + xaxis.l2p(x), box.top + yaxis._offset + yaxis.l2p(y)];
        }""",
        [float(x), float(y)],
    )

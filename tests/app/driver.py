"""A real server and a real Chromium, for the browser tests and the browser benchmark."""

import shutil
import socket
import subprocess
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import parse_qsl, urlsplit

import psutil
from playwright.sync_api import TimeoutError as NotThere
from playwright.sync_api import expect, sync_playwright

from gibcore.ui.common.shell import SECTIONS
from tests.helpers import command, until

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PATIENCE = 180_000  # milliseconds. It only keeps a broken test from hanging, so it suits a busy machine.
_browsers = []
expect.set_options(timeout=PATIENCE)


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
        until(lambda: self._healthy() or self.process.poll() is not None)
        assert self.process.poll() is None, "the server ended as it started"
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
    """A new browser. It may be used while another is open."""
    with ExitStack() as stack:
        # Playwright can be started only once at a time.
        kind = _browsers[0].browser_type if _browsers else stack.enter_context(sync_playwright()).chromium
        browser = kind.launch(executable_path=BROWSER, args=[*QUIET, "--enable-unsafe-swiftshader"])
        stack.callback(browser.close)
        _browsers.append(browser)
        stack.callback(_browsers.pop)
        yield browser


def new_page(browser, height=900, **options):
    page = browser.new_page(viewport={"width": 1280, "height": height}, **options)
    page.set_default_timeout(PATIENCE)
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


def reveal(target, act):
    """Do `act` until `target` shows. A redraw closes lists, menus and tooltips, and may come at any time."""

    def shown():
        with suppress(NotThere):
            act()
            target.wait_for(timeout=5000)
            return True

    until(shown)


def pick(opener, entry):
    """Click an entry of a list or menu. If a redraw closes that before the click, open it again."""

    def picked():
        if not entry.is_visible():
            opener.click()
        with suppress(NotThere):
            # One step in the page, so that the click is either made or not, and never made twice.
            return entry.evaluate("entry => entry.isConnected && (entry.click(), true)", timeout=5000)

    until(picked)


def go(page, title):
    section = next(section for section, names in SECTIONS.items() if title.lower() in names)
    links = page.get_by_test_id("stTopNavDropdownLink" if section else "stTopNavLink")
    link = links.filter(has_text=title, visible=True).first
    if section:
        pick(page.get_by_test_id("stTopNavSection").filter(has_text=section, visible=True).first, link)
    else:
        link.click()
    page.get_by_role("heading", name=title, level=1).wait_for()


def choose(page, label, option):
    settle(page)
    pick(page.get_by_role("combobox", name=label), page.get_by_role("option", name=option).first)


def click_in_table(table, x, row):
    """`table` is an element that holds one. Row -1 is the headings."""
    canvas, place = table.locator(".dvn-scroller"), {"x": x, "y": 33 * row + 50}
    table.locator("canvas td").first.wait_for(state="attached")  # filled once the rows have been drawn
    canvas.hover(position=place)
    settle(table.page)  # the table takes a click only where the pointer has come to rest
    canvas.click(position=place, delay=60)


def column(table, number):
    """The texts in a column, from the copy that a table's canvas keeps for screen readers."""
    return table.locator(f"canvas tbody td:nth-child({number})").all_text_contents()


def click_row_button(page, table, row=0, x=36):
    """Tables are drawn on a canvas. Their buttons stand in the first column."""
    click_in_table(page.locator(f".st-key-{table}").first, x, row)


def downloaded(page, button):
    settle(page)  # a redraw withdraws the file that the button stands for
    with page.expect_download() as download:
        button.click()
    return download.value.path()


def click_in_network(page, reach, clicks=1):
    """Click on the way from the centre (0) to its most probable neighbour (1), which is straight above it."""
    settle(page)  # or the places would be those of the picture before
    markers = page.locator(".st-key-network .node .marker")
    markers.nth(1).scroll_into_view_if_needed()
    centre, neighbour = (markers.nth(index).bounding_box() for index in (0, 1))
    x, y = centre["x"] + centre["width"] / 2, centre["y"] + centre["height"] / 2
    y += reach * (neighbour["y"] + neighbour["height"] / 2 - y)
    page.mouse.click(x, y, click_count=clicks, delay=30)


def lasso(page, low, high):
    """Draw around a box of the embedding's plot."""
    settle(page)
    corners = [point(page, x, y) for x, y in (low, (low[0], high[1]), high, (high[0], low[1]))]
    page.mouse.move(*corners[0])
    page.mouse.down()
    for corner in corners[1:]:
        page.mouse.move(*corner, steps=4)
    page.mouse.up()


def click_point(page, x, y):
    """Click a node of the embedding's plot. Returns the text of its tooltip."""

    def approach():
        page.mouse.move(0, 0)
        page.mouse.move(*point(page, x, y))

    settle(page)
    reveal(tooltip := page.locator(".hovertext"), approach)
    text = tooltip.text_content()
    # Not click(), which moves again: Plotly drops a press that comes while a hover is pending.
    page.mouse.down()
    page.mouse.up()
    return text


def point(page, x, y):
    """Where a point of the embedding's plot is on the screen."""
    return page.locator(".st-key-embedding .js-plotly-plot:has(.nsewdrag)").evaluate(
        """(plot, [x, y]) => {
            const {xaxis, yaxis} = plot._fullLayout, box = plot.getBoundingClientRect();
            return [box.left + xaxis._offset + xaxis.l2p(x), box.top + yaxis._offset + yaxis.l2p(y)];
        }""",
        [float(x), float(y)],
    )

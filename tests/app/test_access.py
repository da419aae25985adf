"""Who gets into a real server on loopback."""

import http.client
import os
import re
import socket
import sys
from urllib.parse import urlsplit

import pytest
import typer
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from gibcore.cli import app as commands
from gibcore.ui.server import accounts
from tests.app.driver import BROWSER, Server, chromium, go, new_page, settle
from tests.helpers import ROOT, until

NOBODY = 65534
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can connect as another account")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    start = [sys.executable, "-m", "streamlit", "run", str(ROOT / "app.py")]
    environment = os.environ | {"GIBCORE_HOME": str(folder / "home")}
    with (folder / "log").open("w") as log, Server(start, stdout=log, env=environment) as server:
        (server.link,) = until(lambda: re.findall(r"http\S+token=\S+", (folder / "log").read_text()))
        yield server


def connected(port, account=None, host="127.0.0.1"):
    own = os.geteuid()
    os.seteuid(own if account is None else account)  # a socket belongs to whoever makes it
    try:
        end = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    finally:
        os.seteuid(own)
    end.connect((host, port))
    return end


def ask(server, path, account=None, method="GET", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    with connected(server.port, account) as connection.sock:
        connection.request(method, path, headers=headers)
        reply = connection.getresponse()
        return reply.status, reply.read().decode(), reply.headers


def websocket_opens(server, account=None, origin=None, **headers):
    address = f"ws://127.0.0.1:{server.port}/_stcore/stream"
    with connected(server.port, account) as end:
        try:
            with connect(address, sock=end, origin=origin or server.url, additional_headers=headers):
                return True
        except InvalidStatus:
            return False


def test_the_owner_needs_no_secret_and_is_given_none(server):
    status, _, headers = ask(server, "/runs")
    assert (status, "gibcore" in str(headers)) == (200, False)
    assert websocket_opens(server)


@needs_root
def test_another_account_is_kept_out_of_everything(server):
    for method, path in [
        ("GET", "/"),
        ("GET", "/runs?token=wrong%C3%A9"),
        ("GET", "/media/0123.csv"),
        ("PUT", "/_stcore/upload_file/session/file"),
    ]:
        status, page, _ = ask(server, path, NOBODY, method, Cookie=f"gibcore-{server.port}=")
        assert (status, "secret link" in page) == (403, True)
    assert not websocket_opens(server, NOBODY)


@needs_root
def test_another_account_cannot_pass_for_a_connection_of_the_owner(server):
    with connected(server.port) as owners:
        claim = {"X-Forwarded-For": f"127.0.0.1:{owners.getsockname()[1]}"}
        assert ask(server, "/", NOBODY, **claim)[0] == 403


@needs_root
def test_the_printed_link_lets_another_account_in(server):
    link = urlsplit(server.link)
    status, _, headers = ask(server, f"/runs?tab=a&{link.query}", NOBODY)
    assert (status, "Set-Cookie" in headers) == (303, False)
    assert f"/{headers['Location']}" == f"{link.path}runs?tab=a&{link.query}"
    status, _, headers = ask(server, f"/{headers['Location']}", NOBODY)
    assert (status, headers["Location"]) == (303, "?tab=a")
    cookie = headers["Set-Cookie"].split(";")[0]
    assert ask(server, "/runs", NOBODY, Cookie=cookie)[0] == 200
    assert websocket_opens(server, NOBODY, Cookie=cookie)


def test_the_cookie_is_not_the_secret(server):
    link, guest = urlsplit(server.link), {"X-Forwarded-For": "127.0.0.2"}
    name, value = ask(server, f"{link.path}?{link.query}")[2]["Set-Cookie"].split(";")[0].split("=")
    assert ask(server, link.path, Cookie=f"{name}={value}", **guest)[0] == 200
    assert ask(server, f"{link.path}?token={value}", **guest)[0] == 403
    assert ask(server, link.path, Cookie=f"{name}={link.query.removeprefix('token=')}", **guest)[0] == 403


@pytest.mark.parametrize("path", ["/", "/runs", "/media/0123.csv", "/_stcore/health"])
def test_every_route_refuses_another_sites_host_name(server, path):
    assert ask(server, path, Host=f"elsewhere.example:{server.port}")[0] == 400
    assert ask(server, path, Host="localhost:8600")[0] in (200, 404)  # a tunnel may change the port


@pytest.mark.parametrize("headers", [{}, {"X-Forwarded-For": "127.0.0.2"}], ids=["admitted", "refused"])
def test_no_page_may_be_framed(server, headers):
    reply = ask(server, "/runs", **headers)[2]
    assert (reply["Content-Security-Policy"], reply["X-Frame-Options"]) == ("frame-ancestors 'none'", "DENY")


def test_a_page_from_another_port_cannot_use_the_owners_browser(server):
    assert not websocket_opens(server, origin=f"http://127.0.0.1:{server.port + 1}")


@pytest.mark.skipif(not BROWSER, reason="needs Chromium on PATH")
def test_a_browser_behind_a_proxy_is_told_of_the_link_and_gets_in_with_it(server):
    with chromium() as browser:
        page = new_page(browser, extra_http_headers={"X-Forwarded-For": "127.0.0.2"})
        page.goto(server.url)
        page.get_by_text("secret link").wait_for()
        page.goto(server.link)
        settle(page)
        assert "token" not in page.url
        go(page, "Datasets")
        page.goto(f"{page.url.partition('?')[0]}?tab=upload")
        page.locator(".st-key-upload_edges input").set_input_files(ROOT / "assets/samples/edges.csv")
        page.get_by_role("tab", name="Edges preview").wait_for()

        def is_sent_to(address):
            return any(cookie["name"].startswith("gibcore") for cookie in page.context.cookies(address))

        assert is_sent_to(page.url)
        assert not is_sent_to(f"http://127.0.0.1:{server.port + 1}/")


@pytest.mark.parametrize("platform", ["linux", "darwin"])
@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_only_an_open_connection_shows_its_account(monkeypatch, platform, host):
    try:
        listener = socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError:
        pytest.skip(f"this machine has no {host}")
    with listener, connected(listener.getsockname()[1], host=host) as client, listener.accept()[0]:
        ends = client.getsockname()[:2], client.getpeername()[:2]
        monkeypatch.setattr(sys, "platform", platform)
        assert accounts.same_account(*ends)
        client.close()
        assert not accounts.same_account(*ends)


def test_windows_starts_the_app_with_its_arguments_whole(monkeypatch):
    started, run = [], typer.main.get_command(commands)
    monkeypatch.setattr("subprocess.call", lambda command: started.append(command) or 3)
    monkeypatch.setattr("os.execv", lambda *_: pytest.fail("exec splits arguments at spaces on Windows"))
    monkeypatch.setattr(
        "gibcore.cli.serving.sys", type("sys", (), {"platform": "win32", "executable": "a b"})
    )
    assert run(["app", "--theme.font", "sans serif"], standalone_mode=False) == 3
    assert (started[0][0], started[0][-1]) == ("a b", "sans serif")

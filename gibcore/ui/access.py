"""Who may use the app: its owner's account on this machine, and whoever has the link printed at start."""

import re
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose
from streamlit import cli_util
from streamlit.web.server import server_util

from gibcore.ui.accounts import same_account

_SECRET = secrets.token_urlsafe(24)
_PUBLIC = re.compile(r"/_stcore/health|/static/(js|css|media)/[\w.-]+")  # Streamlit's own files
_REFUSAL = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>GIB Studio</title>
<body style="font: 16px/1.5 system-ui, sans-serif; max-width: 34rem; margin: 18vh auto; padding: 0 1rem">
<h1>This GIB Studio is private</h1>
<p>It could not tell that you are the account that started it.</p>
<p>If it is yours, open the <b>secret link</b> that it printed in its terminal. The link ends in
<code>?token=…</code> and changes at every start. Otherwise, ask its owner for that link.</p>
</html>"""


class Guard:
    """Stands before pages, the websocket, uploads and downloads."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self.app if scope["type"] == "lifespan" else await self._answer(HTTPConnection(scope))
        await answer(scope, receive, send)

    async def _answer(self, request: HTTPConnection) -> ASGIApp:
        is_http = request.scope["type"] == "http"
        if is_http and _is_secret(request.query_params.get("token", "")):
            return _welcome(request)
        if is_http and _PUBLIC.fullmatch(request.scope["path"]):
            return self.app
        if _from_our_page(request) and (
            _is_secret(request.cookies.get(_cookie(), "")) or await _from_owner(request)
        ):
            return self.app
        return HTMLResponse(_REFUSAL, 403, {"Cache-Control": "no-store"}) if is_http else WebSocketClose(1008)


MIDDLEWARE = [Middleware(Guard)]


@asynccontextmanager
async def announce(_: object) -> AsyncIterator[None]:
    """Print the secret link, and open a browser as `streamlit run` does for a plain script."""
    host = server_util.get_display_address(st.get_option("server.address") or "localhost")
    url = server_util.get_url(host)
    print("  Other accounts are kept out. If the address above refuses you, use this secret link:")
    print(f"  {url}/?token={_SECRET}\n", flush=True)
    if not st.get_option("server.headless"):
        # Without the secret, since other accounts can read a browser's command line.
        cli_util.open_browser(url)
    yield


def _welcome(request: HTTPConnection) -> Response:
    """Move the secret into a cookie, so that the addresses that people copy do not hold it."""
    response = RedirectResponse(f"?{request.url.remove_query_params('token').query}", 303)
    response.set_cookie(_cookie(), _SECRET, httponly=True, secure=request.url.is_secure)
    return response


def _cookie() -> str:
    return f"gibcore-{st.get_option('server.port')}"  # a host's ports share their cookies


def _is_secret(text: str) -> bool:
    return secrets.compare_digest(text.encode(), _SECRET.encode())


def _from_our_page(request: HTTPConnection) -> bool:
    """Streamlit trusts pages from every port of localhost, and another account may serve one of them."""
    origin, hosts = request.headers.get("origin"), map(request.headers.get, ("host", "x-forwarded-host"))
    return origin is None or origin.partition("://")[2] in hosts


async def _from_owner(request: HTTPConnection) -> bool:
    # The server takes the client's address from this header, which anyone can write.
    if "x-forwarded-for" in request.headers or not request.client:
        return False
    return await run_in_threadpool(same_account, request.client, request.scope["server"])

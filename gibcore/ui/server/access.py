"""Who may use the app: its owner's account on this machine, and whoever has the link printed at start."""

import re
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose
from streamlit import cli_util
from streamlit.web.server import server_util

from gibcore.ui.server.accounts import same_account

_SECRET = secrets.token_urlsafe(24)
_SESSION = secrets.token_urlsafe(
    24
)  # what the cookie holds, so that the secret stays out of browsers' stores
# A browser sends a cookie to every port of a host, but only under the cookie's path. So whoever comes by
# the link gets the app under a path that a server on another port cannot guess.
_GUEST_PATH = f"guest-{secrets.token_hex(12)}"
_ANY_GUEST_PATH = re.compile(r"/guest-[0-9a-f]{24}(?=/)")  # an open tab may have that of an earlier start
_HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
}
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
        if is_http and _equal(request.query_params.get("token", ""), _SECRET):
            return _welcome(request)
        request.scope["path"] = _ANY_GUEST_PATH.sub("", request.scope["path"], count=1)
        if is_http and _PUBLIC.fullmatch(request.scope["path"]):
            return self.app
        if _from_our_page(request) and (
            _equal(request.cookies.get(_cookie(), ""), _SESSION) or await _from_owner(request)
        ):
            return self.app
        return HTMLResponse(_REFUSAL, 403, {"Cache-Control": "no-store"}) if is_http else WebSocketClose(1008)


def _unframed(app: ASGIApp) -> ASGIApp:
    """Another site could show the app in a frame, and lead the owner's clicks to Delete."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await app(scope, receive, send_with_headers)

    return answer


def _known_hosts_only(app: ASGIApp) -> ASGIApp:
    """Another site could point its own name at this machine. Streamlit checks that on the websocket alone."""
    return TrustedHostMiddleware(app, st.get_option("server.allowedHosts") or ["*"], www_redirect=False)


MIDDLEWARE = [Middleware(_unframed), Middleware(_known_hosts_only), Middleware(Guard)]


@asynccontextmanager
async def announce(_: object) -> AsyncIterator[None]:
    """Print the secret link, and open a browser as `streamlit run` does for a plain script."""
    host = server_util.get_display_address(st.get_option("server.address") or "localhost")
    url = server_util.get_url(host)
    print("  Other accounts are kept out. If the address above refuses you, use this secret link:")
    print(f"  {url}/{_GUEST_PATH}/?token={_SECRET}\n", flush=True)
    if not st.get_option("server.headless"):
        # Without the secret, since other accounts can read a browser's command line.
        cli_util.open_browser(url)
    yield


def _welcome(request: HTTPConnection) -> Response:
    """Trade the secret for a cookie, so that the addresses that people copy let nobody in."""
    folder, _, page = request.url.path.rpartition("/")
    if not folder.endswith(f"/{_GUEST_PATH}"):
        return RedirectResponse(f"{_GUEST_PATH}/{page}?{request.url.query}", 303)
    response = RedirectResponse(f"?{request.url.remove_query_params('token').query}", 303)
    # Given no path, the browser takes that of the address, with any prefix that a proxy has added.
    response.set_cookie(_cookie(), _SESSION, path=None, httponly=True, secure=request.url.is_secure)
    return response


def _cookie() -> str:
    return f"gibcore-{st.get_option('server.port')}"  # a host's ports share their cookies


def _equal(text: str, secret: str) -> bool:
    return secrets.compare_digest(text.encode(), secret.encode())


def _from_our_page(request: HTTPConnection) -> bool:
    """Streamlit trusts pages from every port of localhost, and another account may serve one of them."""
    origin, hosts = request.headers.get("origin"), map(request.headers.get, ("host", "x-forwarded-host"))
    return origin is None or origin.partition("://")[2] in hosts


async def _from_owner(request: HTTPConnection) -> bool:
    # The server takes the client's address from this header, which anyone can write.
    if "x-forwarded-for" in request.headers or not request.client:
        return False
    return await run_in_threadpool(same_account, request.client, request.scope["server"])

"""Keeps out web pages and workers, both of which can reach loopback.

The token leads every path. A cookie would not do, since browsers send it to every port of a host.
"""

from hmac import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_NOTHING_ELSE = "default-src 'none'; script-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
_POLICY = _NOTHING_ELSE + (
    "style-src 'self'; img-src 'self'; frame-src 'self'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
# xterm.js writes styles of its own, so it is kept in a frame that allows them.
_TERMINAL_POLICY = _NOTHING_ELSE + "style-src 'self' 'unsafe-inline'; frame-ancestors 'self'"
_HEADERS = {
    "cache-control": "no-store",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app = app
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}
        self._token = token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        policy = _TERMINAL_POLICY if scope["path"].endswith("/terminal.html") else _POLICY

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS | {"content-security-policy": policy})
            await send(message)

        app = self._app
        if reason := self._objection(scope):
            if scope["type"] == "http":
                app = PlainTextResponse(reason, 403, {"connection": "close"})
            else:
                app = WebSocketClose()
        await app(scope, receive, send_with_headers)

    def _objection(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if host not in self._hosts:
            return "The dashboard answers only as 127.0.0.1 or localhost, on its own port."
        if not compare_digest(scope["raw_path"][1:].partition(b"/")[0], self._token):
            return "Open the whole URL that `dispatch dashboard` printed. It changes at each launch."
        only_reads = scope["type"] == "http" and scope["method"] in ("GET", "HEAD")
        if not only_reads and headers.get("origin") != f"http://{host}":
            return "Only the dashboard's own page may change anything."
        return None

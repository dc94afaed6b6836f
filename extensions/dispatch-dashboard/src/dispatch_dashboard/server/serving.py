"""Listening on loopback, and showing a browser the way there."""

import os
import secrets
import signal
import socket
import webbrowser
from collections.abc import Callable
from pathlib import Path
from threading import Thread
from types import FrameType

import uvicorn

from dispatch_core import api
from dispatch_dashboard.reading.index import INDEX
from dispatch_dashboard.server.app import build_app
from dispatch_dashboard.server.guard import Guard

_ADDRESS = "127.0.0.1"


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Requests that are under way, such as an apply, may finish. A second Ctrl-C does not wait for them."""
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        self.should_exit = True


def serve(port: int, announce: Callable[[str], None], *, open_browser: bool) -> None:
    """Runs until it is interrupted."""
    listener = _listen(port)
    port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
    url = f"http://{_ADDRESS}:{port}/{token}/"
    # Any process can read the browser's arguments, so it is given a file that workers cannot read.
    signpost = api.extension_folder("dashboard") / f"open-{port}.html"

    app = build_app(token, stopping=lambda: server.should_exit)
    server: _Server = _Server(
        uvicorn.Config(
            Guard(app, port, token),
            log_level="warning",
            access_log=False,  # it would hold the token
            lifespan="off",
            proxy_headers=False,
            server_header=False,
            ws="websockets-sansio",
        )
    )
    for stop in (signal.SIGINT, signal.SIGTERM):  # uvicorn does this too, but only once it is running
        signal.signal(stop, server.handle_exit)
    try:
        announce(url)
        Thread(target=INDEX.entries, daemon=True).start()  # while the browser starts
        if open_browser:
            _open_through(signpost, url)
        server.run([listener])
    finally:
        signpost.unlink(missing_ok=True)


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((_ADDRESS, port))
    except OSError as error:
        raise api.DispatchError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. Leave out --port to take any free one."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each small reply waits 40 ms
    return listener


def _open_through(signpost: Path, url: str) -> None:
    page = f'<!doctype html><meta http-equiv="refresh" content="0;url={url}"><a href="{url}">Open the dashboard</a>'
    api.write_atomically(signpost, page.encode())
    Thread(target=webbrowser.open, args=[signpost.as_uri()], daemon=True).start()  # some browsers never return

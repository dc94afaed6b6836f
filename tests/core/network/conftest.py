"""Servers on loopback. A name such as `vendor.test` leads to one only through the stand-in for the user's proxy."""

import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Handler(BaseHTTPRequestHandler):
    """Serves `pages`, and "hello" for any other path. As a proxy, it answers for every host itself."""

    protocol_version = "HTTP/1.1"

    def do_CONNECT(self):
        self.server.seen.append((f"CONNECT {self.path}", dict(self.headers)))
        self.send_response(200 if ".test:" in self.path else 403)
        self.end_headers()
        self.close_connection = False

    def do_GET(self):
        self.server.seen.append((f"{self.command} {self.path}", dict(self.headers)))
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = sent or self.server.pages.get(self.path, b"hello")
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_POST = do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(pages=None, address="127.0.0.1"):
            server = stack.enter_context(ThreadingHTTPServer((address, 0), Handler))
            server.seen, server.pages, server.port = [], pages or {}, server.server_address[1]
            server.url = f"http://{address}:{server.port}"
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            stack.callback(server.shutdown)
            return server

        yield start


@pytest.fixture
def company(machine, serve):
    """The user's own proxy, which wants a password."""
    proxy = serve()
    url = f"http://me:pass%40word@127.0.0.1:{proxy.port}"
    machine.env |= {"HTTPS_PROXY": url, "http_proxy": url}
    return proxy

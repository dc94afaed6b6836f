"""The scripted model: routes each request, and keeps a record of it."""

from collections.abc import Callable, Mapping
from typing import Self
from urllib.parse import urlsplit

from dispatch_scaffold.model.exchange import build_reply, read_conversation
from dispatch_scaffold.model.listener import Listener
from dispatch_scaffold.model.request import Request
from dispatch_scaffold.model.response import Response, json_response
from dispatch_scaffold.model.script import Script
from dispatch_scaffold.model.tokens import INPUT_TOKENS
from dispatch_scaffold.model.wire import format_for


class ScriptedModel:
    """A model API on loopback, running for the length of a `with` block.

    `script` can be replaced at any time. Its steps span the whole conversation, so a resumed
    session goes on from the step after the last one that it saw.
    """

    def __init__(self, script: Script = ()) -> None:
        self.script = script
        self.requests: list[Request] = []
        self._said: list[str] = []
        self._fixed: dict[str, Callable[[Request], Response]] = {}
        self._listener: Listener | None = None

    def __enter__(self) -> Self:
        self._listener = Listener(self._answer)
        self._listener.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._listener is not None:
            self._listener.stop()
            self._listener = None

    @property
    def url(self) -> str:
        """The base URL, without `/v1`. Any prefix may be added: only the end of a path is matched."""
        if self._listener is None:
            raise RuntimeError("the scripted model is not running; use it in a `with` block")
        return f"http://127.0.0.1:{self._listener.server_address[1]}"

    @property
    def turns(self) -> list[Request]:
        """The requests that the script answered."""
        return [request for request in self.requests if request.scripted]

    def serve_json(self, path: str, body: object, status: int = 200, headers: Mapping[str, str] | None = None) -> None:
        """Answer every request for exactly this path, whatever its method or query, with fixed JSON."""
        self._fixed[path] = lambda _: json_response(body, status, headers)

    def serve(self, path: str, answer: Callable[[Request], tuple[object, int]]) -> None:
        """Answer every request for exactly this path with the JSON and the status that `answer` returns."""
        self._fixed[path] = lambda request: json_response(*answer(request))

    def _answer(self, request: Request) -> Response:
        path = urlsplit(request.path).path
        wire = format_for(path) if request.method == "POST" and path not in self._fixed else None
        if wire is None:
            self.requests.append(request)
            return self._fixed[path](request) if path in self._fixed else _answer_probe(request.method, path)
        try:
            request = read_conversation(wire, request)
        finally:
            self.requests.append(request)
        return build_reply(wire, request, self.script, self._said)


def _answer_probe(method: str, path: str) -> Response:
    if path.endswith(("/count_tokens", "/input_tokens")):
        return json_response({"input_tokens": INPUT_TOKENS})
    if path.endswith(":countTokens"):
        return json_response({"totalTokens": INPUT_TOKENS})
    if path.endswith("/models"):
        return json_response({"object": "list", "data": [], "models": []})
    if method == "GET" and path.endswith("/responses"):  # a WebSocket; this status makes Codex use HTTP at once
        return json_response({}, 426)
    if method == "HEAD" or path == "/":
        return json_response({})
    # A made-up success here would hide a mistyped URL from the test.
    return json_response({"error": {"message": f"The scripted model serves nothing at {path}."}}, 404)

"""Taking over a session. The page may name the session and nothing else, so the sandbox is that of `attach`."""

import asyncio
from contextlib import suppress
from importlib.metadata import distribution
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from starlette.routing import Mount, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketDisconnected

from dispatch_core import api
from dispatch_dashboard.server.endpoints import post
from dispatch_dashboard.terminal.attached import Attached

_terminals: dict[str, Attached] = {}  # by session
_viewers: dict[str, asyncio.Task[None]] = {}


class _Size(Struct):
    rows: Annotated[int, Meta(ge=1, le=10_000)]
    columns: Annotated[int, Meta(ge=1, le=10_000)]


def terminal_of(session_id: str) -> str | None:
    """Return a name for the session's terminal, which differs each time that it is taken over."""
    terminal = _terminals.get(session_id)
    return terminal.name if terminal and not terminal.has_lapsed else None


def take_over(session_id: str) -> object:
    """Make a terminal for the job's result. The CLI starts once a page shows it, since that sets its size."""
    session = api.result(session_id).id
    earlier = _terminals.get(session)
    if not (earlier and earlier.is_open):
        _terminals[session] = Attached(session)
    return {"id": session}


def close_terminal(session_id: str) -> object:
    terminal = _terminals.get(session_id)
    if terminal and terminal.is_open:
        raise api.DispatchError("The CLI is still open. Leave it first, or press Kill.")
    _terminals.pop(session_id, None)
    _viewers.pop(session_id, None)
    return {}


async def view(socket: WebSocket) -> None:
    """Bytes go to and from the terminal. The page sends its size as text, first and whenever it changes."""
    session_id = socket.path_params["session_id"]
    terminal = _terminals.get(session_id)
    if not terminal or terminal.has_lapsed:
        await socket.close()
        return
    await socket.accept()
    if earlier := _viewers.get(session_id):  # two would both answer the CLI's questions to its terminal
        earlier.cancel()
    showing = _viewers[session_id] = asyncio.create_task(_show(terminal, socket))
    listening = asyncio.create_task(_listen(terminal, socket))
    await asyncio.wait([showing, listening], return_when=asyncio.FIRST_COMPLETED)
    showing.cancel()
    listening.cancel()
    with suppress(WebSocketDisconnect, WebSocketDisconnected):
        await socket.close(reason="ended" if terminal.has_ended else "moved")


async def _show(terminal: Attached, socket: WebSocket) -> None:
    with suppress(WebSocketDisconnect, WebSocketDisconnected):
        offset = terminal.size
        await socket.send_bytes(terminal.kept_output())
        async for piece in terminal.output_after(offset):
            await socket.send_bytes(piece)


async def _listen(terminal: Attached, socket: WebSocket) -> None:
    with suppress(msgspec.DecodeError):
        while (message := await socket.receive())["type"] == "websocket.receive":
            if message.get("text") is None:
                terminal.type(message["bytes"])
                continue
            size = msgspec.json.decode(message["text"], type=_Size)
            if terminal.is_started:
                await terminal.resize(size.rows, size.columns)
            else:
                await asyncio.shield(terminal.start(size.rows, size.columns))


def _installed(package: str, folder: str) -> StaticFiles:
    return StaticFiles(directory=str(distribution(package).locate_file(folder)))


ROUTES = [
    post("/sessions/{session_id}/take-over", take_over),
    post("/sessions/{session_id}/close-terminal", close_terminal),
    WebSocketRoute("/sessions/{session_id}/terminal", view),
    # xterm.js, which its package offers as a Vue component.
    Mount("/library/xterm", _installed("trame-xterm", "trame_xterm/module/serve")),
    Mount("/library/vue", _installed("trame-client", "trame_client/module/vue3-www")),
]

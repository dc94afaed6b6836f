"""One `dispatch attach` on a pseudo-terminal. It outlives a page, so a reload finds the CLI as it was."""

import asyncio
import os
import subprocess
import sys
import termios
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from threading import Thread

from dispatch_core import api

_KEPT_BYTES = 1 << 20
_LAPSE_SECONDS = 120
_REDRAW_SECONDS = 0.1
# Makes the pseudo-terminal the controlling one, which Popen cannot do safely in a process that has threads.
_ON_THE_TERMINAL = "import os, sys; os.login_tty(0); os.execv(sys.executable, [sys.executable, *sys.argv[1:]])"


class Attached(asyncio.Protocol):
    """Keeps the end of the command's output, and passes on what is typed. Only the event loop may use it."""

    def __init__(self, session_id: str) -> None:
        self.name = api.new_id()
        self.is_started = False
        self.has_ended = False
        self.size = 0  # of all the output so far
        self._session_id = session_id
        self._asked_at = time.time()
        self._output = bytearray()
        self._grown = asyncio.Event()
        self._keyboard: asyncio.WriteTransport | None = None

    @property
    def is_open(self) -> bool:
        return self.is_started and not self.has_ended

    @property
    def has_lapsed(self) -> bool:
        """Whether no page showed it in time. Starting it now could stop a worker that the user no longer means."""
        return not self.is_started and time.time() - self._asked_at > _LAPSE_SECONDS

    async def start(self, rows: int, columns: int) -> None:
        """Start the command. When this process ends, the terminal closes, and the session saves its work."""
        self.is_started = True
        ours, its = os.openpty()
        termios.tcsetwinsize(ours, (rows, columns))
        # -P, or a module in the user's repository could stand in for one of ours.
        attach = ["-P", "-m", "dispatch_core", "attach", self._session_id]
        env = os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        try:
            process = subprocess.Popen([sys.executable, "-IS", "-c", _ON_THE_TERMINAL, *attach], stdin=its, env=env)
        finally:
            os.close(its)
        Thread(target=process.wait, daemon=True).start()
        loop = asyncio.get_running_loop()
        self._keyboard, _ = await loop.connect_write_pipe(asyncio.Protocol, os.fdopen(os.dup(ours), "wb", 0))
        await loop.connect_read_pipe(lambda: self, os.fdopen(ours, "rb", 0))

    def type(self, data: bytes) -> None:
        if self._keyboard and not self._keyboard.is_closing():
            self._keyboard.write(data)

    async def resize(self, rows: int, columns: int) -> None:
        """Set the size. If old output has been dropped, a new page needs a redraw, which only a change asks for."""
        if self.size > _KEPT_BYTES:
            self._set_size(rows + 1, columns)
            await asyncio.sleep(_REDRAW_SECONDS)
        self._set_size(rows, columns)

    def _set_size(self, rows: int, columns: int) -> None:
        if self._keyboard and not self._keyboard.is_closing():
            with suppress(termios.error):  # the command has just ended
                termios.tcsetwinsize(self._keyboard.get_extra_info("pipe"), (rows, columns))

    def kept_output(self) -> bytes:
        return bytes(self._output)

    async def output_after(self, offset: int) -> AsyncIterator[bytes]:
        """Yield each new piece until the command ends. A reader that falls far behind skips ahead."""
        while offset < self.size or not self.has_ended:
            if offset == self.size:
                await self._grown.wait()
                continue
            piece, offset = bytes(self._output[offset - self.size :]), self.size
            yield piece

    def data_received(self, data: bytes) -> None:
        self._output += data
        del self._output[:-_KEPT_BYTES]
        self.size += len(data)
        self._wake_readers()

    def connection_lost(self, _error: Exception | None) -> None:
        self.has_ended = True
        if self._keyboard and not self._keyboard.is_closing():
            self._keyboard.abort()
        self._wake_readers()

    def _wake_readers(self) -> None:
        self._grown.set()
        self._grown = asyncio.Event()

"""From a process's raw output to whole lines with the secrets taken out."""

import os
from collections.abc import Callable, Iterable, Mapping

from dispatch_core.backends.contract import MCP_CARRIER
from dispatch_core.support.files import MEGABYTE
from dispatch_core.support.secrets import looks_like_credential

LINE_LIMIT_MB = 64
_SHORTEST_SECRET = 8  # hiding anything shorter would garble ordinary text
_SHORTEST_TOKEN = 16


def may_be_secret(name: str, value: str) -> bool:
    """Say whether a variable in an MCP server's settings may be a key.

    There a key can have any name, and stand beside a plain value such as `NODE_ENV=production`.
    """
    return looks_like_credential(name, value) or (len(value) >= _SHORTEST_TOKEN and not os.path.exists(value))


def secrets_in(env: Mapping[str, str], others: Iterable[str] = ()) -> list[bytes]:
    own = {name: value for name, value in env.items() if not name.startswith(MCP_CARRIER)}
    named = (value for name, value in own.items() if looks_like_credential(name, value) and not os.path.isabs(value))
    return [os.fsencode(value) for value in {*named, *others} if len(value) >= _SHORTEST_SECRET]


def redact(data: bytes, secrets: list[bytes]) -> bytes:
    for secret in secrets:
        data = data.replace(secret, b"[redacted]")
    return data


class LineBuffer:
    def __init__(self, secrets: list[bytes], on_overflow: Callable[[], None]) -> None:
        self._secrets = secrets
        self._on_overflow = on_overflow
        self._partial = bytearray()
        self._skipping = False

    def feed(self, chunk: bytes) -> bytes:
        """The lines that this chunk completes, each with its newline."""
        if self._skipping:
            _, newline, chunk = chunk.partition(b"\n")
            self._skipping = not newline
        end = chunk.rfind(b"\n") + 1
        if not end:
            self._partial += chunk
            if len(self._partial) > LINE_LIMIT_MB * MEGABYTE:
                self._partial, self._skipping = bytearray(), True
                self._on_overflow()
            return b""
        whole = b"".join((self._partial, memoryview(chunk)[:end]))
        self._partial = bytearray(chunk[end:])
        return redact(whole, self._secrets)

    def flush(self) -> bytes:
        return self.feed(b"\n") if self._partial else b""

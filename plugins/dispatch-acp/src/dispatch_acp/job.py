"""What the bridge is told, as JSON on its stdin."""

from msgspec import Struct

from dispatch_core.plugin import McpServer


class Job(Struct, kw_only=True):
    argv: list[str]
    home: str
    directory: str
    prompt: str
    images: list[str] = []
    model: str | None = None  # to be chosen through the protocol
    resume: str | None = None
    read_only: bool = False
    auth_method: str | None = None
    mcp_servers: dict[str, McpServer] = {}

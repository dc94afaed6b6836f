"""Everything that a backend plugin may import from the core."""

from dispatch_core.backends.contract import (
    About,
    AccessToken,
    Auth,
    Balance,
    Confinement,
    Launch,
    LoginEntry,
    Money,
    Stream,
    Turn,
    Window,
)
from dispatch_core.backends.events import (
    Busy,
    Failure,
    FailureKind,
    Finished,
    Heard,
    Notice,
    Started,
    Text,
    Tokens,
    ToolFinished,
    ToolStarted,
    WorkerEvent,
)
from dispatch_core.backends.failures import failure
from dispatch_core.backends.hookspecs import hookimpl
from dispatch_core.backends.host import Host, HttpReply, Unreachable
from dispatch_core.backends.parsing import json_lines, json_reader, tool_detail
from dispatch_core.backends.skills import skill_links
from dispatch_core.network.variables import connection_variables
from dispatch_core.settings.keys import Key
from dispatch_core.settings.load import convert, read_json, read_toml
from dispatch_core.settings.schema import BackendSettings, Billing, McpServer, Mode
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.files import read_text
from dispatch_core.system.probe import Reply

__all__ = [
    "About", "AccessToken", "Auth", "BackendSettings", "Balance", "Billing", "Busy", "Confinement", "DispatchError",
    "Failure", "FailureKind", "Finished", "Host", "HttpReply", "Key", "Launch", "LoginEntry", "McpServer", "Mode",
    "Money", "Notice", "Reply", "Started", "Stream", "Text", "Tokens", "ToolFinished", "ToolStarted", "Turn",
    "Unreachable", "Window", "WorkerEvent", "connection_variables", "convert", "failure", "hookimpl",
    "json_reader", "json_lines", "read_json", "read_text", "read_toml", "skill_links", "tool_detail", "Heard",
]  # fmt: skip

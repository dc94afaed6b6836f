"""Every setting, with its type and default."""

from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

Mode = Literal["read-only", "workspace-write", "none"]
Network = Literal["filtered", "open"]
Billing = Literal["metered", "subscription", "free"]
Seconds = Annotated[float, Meta(gt=0, le=1e9)]
Dollars = Annotated[float, Meta(ge=0, le=1e9)]
Count = Annotated[int, Meta(ge=0)]

PROMPT_LIMIT_MB = 10


def variable_name(*parts: str) -> str:
    return "_".join(("dispatch", *parts)).upper().replace("-", "_")


class BackendSettings(Struct, kw_only=True, omit_defaults=True):
    model: str | None = None
    effort: str | None = None
    executable: str | None = None
    base_url: str | None = None
    api_key_variable: str | None = None  # the variable that holds the key for this address
    billing: Billing | None = None  # overrides what the plugin works out
    gh_token: bool = False  # give the worker the token of the user's `gh` login
    options: dict[str, Any] = {}  # the table's other keys, which the plugin must declare


class McpServer(Struct, kw_only=True, forbid_unknown_fields=True):
    """A local server (`command`) or a remote one (`url`)."""

    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    url: str | None = None

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url):
            raise ValueError("Expected either `command` or `url`")


class Price(Struct, forbid_unknown_fields=True):
    """Dollars for a million tokens."""

    input: Dollars
    output: Dollars
    cached: Dollars | None = None
    cache_write: Dollars | None = None


class Limits(Struct, kw_only=True):
    """What a flag, a variable or either file can bound."""

    retries: Count = 0
    max_runtime: Seconds = 3600
    idle_timeout: Seconds = 600
    verify_timeout: Seconds = 1800
    max_cost: Dollars | None = None
    max_tool_calls: Count | None = None
    max_repeats: Annotated[int, Meta(ge=2)] = 25


class Needs(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """What a repository says that it needs of the sandbox. Listing it grants nothing."""

    allow_read: list[str] = []
    allow_write: list[str] = []
    allow_host: list[str] = []
    pass_env: list[str] = []
    network: Network | None = None


class Caps(Struct, kw_only=True):
    """What one command and its children may use. None is the default for this machine, and 0 is no cap."""

    max_processes: Count | None = None
    max_memory_mb: Count | None = None
    max_file_mb: Count | None = None


class Grants(Needs, kw_only=True):
    """The user's sandbox settings for one project. Its lists add to those for all projects."""

    registry_credentials: bool | None = None
    max_processes: Count | None = None
    max_memory_mb: Count | None = None
    max_file_mb: Count | None = None


class CommonFile(Limits, kw_only=True):
    """What both the user's file and a repository's may set."""

    verify: list[str] = []
    setup: list[str] = []
    protect: list[str] = []
    backends: dict[str, dict[str, Any]] = {}


class ProjectFile(CommonFile, kw_only=True):
    """All that a repository's `.dispatch.toml` may set."""

    needs: Needs = field(default_factory=Needs)


class UserFile(CommonFile, kw_only=True):
    worker: str | None = None  # for a task that names none
    allow_read: list[str] = []
    allow_write: list[str] = []
    allow_host: list[str] = []
    pass_env: list[str] = []
    network: Network = "filtered"
    registry_credentials: bool = False
    max_processes: Count | None = None
    max_memory_mb: Count | None = None
    max_file_mb: Count | None = None
    projects: dict[str, Grants] = {}  # by the project's folder
    keep_sessions: Count = 100  # 0 keeps all
    keep_workspace_days: Count = 7  # 0 keeps all
    workers: dict[str, str | dict[str, Any]] = {}
    mcp_servers: dict[str, McpServer] = {}
    prices: dict[str, Price] = {}


class Settings(UserFile, kw_only=True):
    """All sources merged."""

    given: frozenset[str] = frozenset()  # the keys that some source sets, if only to their default
    sections: dict[str, Any] = {}  # the tables that belong to extensions
    own_models: dict[str, str | None] = {}  # the user's, for each backend whose model the repository's file replaced
    folders: dict[str, Path] = {}  # what `verify`, `setup` and `protect` are relative to, if the project gave them

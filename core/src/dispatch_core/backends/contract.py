"""The data that crosses the hooks."""

from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from dispatch_core.backends.events import Tokens
from dispatch_core.settings.schema import Billing, McpServer, Mode
from dispatch_core.support.files import is_plain_file

if TYPE_CHECKING:
    from dispatch_core.backends.host import Host

Stream = Literal["stdout", "stderr", "exit"]

MCP_CARRIER = "DISPATCH_MCP_SECRET_"  # so named, for whatever filters variables


class About(Struct, kw_only=True, frozen=True):
    """Fixed facts, which a plugin states as `ABOUT`. The core refuses whatever is not declared here."""

    summary: str = ""
    executable: str | None = None  # looked up on PATH unless the user sets another
    install: str | None = None  # the command that installs the CLI
    key_variables: tuple[str, ...] = ()  # the vendor's usual variables
    api_hosts: tuple[str, ...] = ()  # the vendor's own, so that a `base_url` there still gets its credentials
    address_options: dict[str, str | None] = {}  # those of `options` that choose a provider, each with its default
    account_variables: tuple[str, ...] = ()  # each holds the path of a login; a session keeps their values
    family: str | None = None  # who makes its models, where that is always the same
    has_account: bool = True  # if not, `setup`, `doctor` and `balance` pass it over
    takes_model: bool = True
    provider_of: "Callable[[Host], str] | None" = None  # the provider that `host.settings.model` leads to
    efforts: tuple[str, ...] = ()
    wire: str | None = None  # names the API that `base_url` must speak; None if it takes no `base_url`
    resumes: bool = False
    interactive: bool = False
    takes_corrections: bool = False  # while it works, through `Launch.encode_message`
    takes_mcp_servers: bool = False
    takes_images: bool = False  # if not, the prompt names each image as a file
    instruction_files: tuple[str, ...] = ()  # a project's files and folders for the CLI; ignored ones are lent too
    reports_tokens: bool = False
    options: dict[str, str] = {}  # further keys of `[backends.NAME]`, each with a line of help
    check_model: str | None = None  # the model that the contract suite asks the scripted server for


class Turn(Struct, kw_only=True, frozen=True):
    """One start of the CLI."""

    prompt: str
    directory: Path  # the working directory; the core starts the CLI there
    root: Path  # the top of the project, at or above `directory`
    state: Path  # private and writable, kept for the session's life
    cache: Path  # writable, shared by this backend's runs in one repository
    model: str | None = None
    effort: str | None = None
    resume: str | None = None  # the conversation to continue
    mode: Mode = "workspace-write"
    sandbox_flags: list[str] = []  # what `dispatch_sandbox` returned, to be placed in argv
    confined: bool = True  # False with `--sandbox none`, where only the CLI's own flags hold the mode
    in_place: bool = False  # in the user's own folder, whose .git is read-only
    interactive: bool = False
    mcp_servers: dict[str, McpServer] = {}
    images: list[Path] = []  # to send with the prompt; each ends in .png, .jpeg, .gif or .webp
    attachments: Path | None = None  # the readable folder of the user's files and images, if they gave any
    checkout: Path | None = None  # the user's own folder, of which `root` may be a copy

    def folders(self) -> list[Path]:
        """From `root` down to `directory`: where a CLI looks for the project's instructions and settings."""
        inside = self.directory.relative_to(self.root)
        return [self.root / part for part in (*reversed(inside.parents), inside)]

    def mcp_json(self) -> tuple[dict[str, dict[str, Any]], dict[str, str]]:
        """The servers as most CLIs' `mcpServers` has them, and the variables that stand in for their secrets."""
        servers: dict[str, dict[str, Any]] = {}
        variables: dict[str, str] = {}
        for name, server in self.mcp_servers.items():
            env = {}
            for key, value in server.env.items():
                carrier = f"{MCP_CARRIER}{len(variables)}"
                variables[carrier], env[key] = value, f"${{{carrier}}}"
            local = {"command": server.command, "args": server.args, "env": env}
            servers[name] = {"type": "http", "url": server.url} if server.url else local
        return servers, variables

    def read_state(self, name: str) -> str | None:
        """A file that the CLI left in the state folder, or None."""
        path = self.state / name
        return path.read_text(errors="replace") if is_plain_file(path) else None


class LoginEntry(Struct, frozen=True):
    """One key of a JSON login file whose other keys are not for this worker."""

    file: Path
    key: str


class AccessToken(Struct, kw_only=True):
    """The short-lived part of the user's login, which is all that a worker gets of it.

    The core calls `refresh` outside the sandbox, for one run at a time, when the token is about to expire or was
    refused. It then calls `dispatch_launch` again.
    """

    value: str
    folder: Path  # where the CLI keeps the login
    refresh: Callable[[], object]  # has the CLI renew the login and save it
    expires_at: float | None = None  # seconds since the epoch

    def __repr__(self) -> str:
        return f"AccessToken(folder={self.folder!r})"


class Launch(Struct, kw_only=True):
    """A process to start, as data."""

    argv: list[str]
    inner_argv: list[str] = []  # the CLI's own command, where `argv` is a helper that starts it; it is made readable
    readable: list[Path] = []  # the user's instructions and skills, where the CLI reads them in place of a link
    stdin: str = ""
    encode_message: Callable[[str, str], str] | None = None  # from an id and a text, further input for the running CLI
    env: dict[str, str] = {}  # added to the user's environment, from which credentials are gone
    unset: list[str] = []  # patterns of inherited variables to drop, such as "VENDOR_*"
    files: dict[str, str] = {}  # written below the state folder before each start
    secret_files: dict[str, str] = {}  # likewise, and removed when the turn ends
    seeds: dict[str, Path] = {}  # copied below the state folder before the session's first start
    links: dict[str, Path | LoginEntry] = {}  # made below the state folder; a login is lent as a copy
    project_settings: list[str] = []  # globs of a repository's files that the CLI would obey, and so must not see
    tmpdir_variables: list[str] = []  # set to the private temporary folder, for a CLI that ignores TMPDIR
    hosts: list[str] = []  # further hosts or URLs, to which the user's own settings for the CLI send this turn
    secrets: list[str] = []  # kept out of output and looked for in the patch; the core adds those that it knows of
    token: AccessToken | None = None  # if the worker signs in with one
    account: str | None = None  # where its credential comes from, in words; the key's source by default
    account_owner: str | None = None  # whose login that is, if known
    conversation: str | None = None  # if the plugin chooses the id
    model: str | None = None  # if the plugin knows better than `turn.model` what will run
    stored_tokens: Callable[[], Iterable[Tokens]] | None = None  # all that its state records and its output omits
    provider: str | None = None  # whose prices apply, as genai-prices names them
    billing: Billing = "metered"
    warnings: list[str] = []


class Confinement(Struct, kw_only=True):
    """What the CLI needs from the sandbox."""

    flags: list[str] = []
    writable: list[Path] = []
    logins: list[Path] = []  # files that this backend may read, and no other may
    hidden: list[Path] = []  # secrets that the plugin reads itself, and no worker may
    keychain: bool = False  # whether the CLI itself must reach the macOS Keychain
    hosts: list[str] | None = None  # the vendor's, as HOST, HOST:PORT or *.DOMAIN; None leaves the network open
    telemetry: list[str] = []  # hosts that the CLI tries and can do without, whose refusal is not reported

    def __post_init__(self) -> None:
        if isinstance(self.hosts, str) or isinstance(self.telemetry, str):
            raise TypeError("hosts and telemetry must be lists")
        self.writable, self.logins, self.hidden = (
            list(map(Path, paths)) for paths in (self.writable, self.logins, self.hidden)
        )


class Auth(Struct):
    logged_in: bool | None  # None: could not check
    source: str = ""
    fix: str | None = None


class Money(Struct):
    label: str
    amount: float
    currency: str = "USD"


class Window(Struct):
    label: str
    used_percent: float | None
    resets_at: datetime | None = None


class Balance(Struct, kw_only=True):
    money: list[Money] = []
    windows: list[Window] = []
    as_of: datetime | None = None  # None: just now
    unknown: str | None = None  # why it cannot be known

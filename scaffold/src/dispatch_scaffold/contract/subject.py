"""The backend under test, and how to point its CLI at the scripted model."""

from collections.abc import Mapping
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import tomli_w
from msgspec import Struct

from dispatch_core import api
from dispatch_core.plugin import About

# The wire formats that the scripted model speaks, and what each expects at the end of a `base_url`.
BASE_PATHS = {"anthropic": "", "responses": "/v1", "chat": "/v1", "gemini": ""}


class Hookup(Struct, kw_only=True):
    """What `ABOUT` does not say. A plugin states it as the dictionary `CONTRACT`, and a test can add to that.

    In the strings of `settings`, `env` and `files`, `{url}`, `{key}` and `{home}` stand for the scripted
    model's address, the dummy key and the scratch home.
    """

    settings: dict[str, Any] = {}  # keys of `[backends.NAME]`
    env: dict[str, str] = {}
    files: dict[str, str] = {}  # written below the scratch home
    tools: bool = True  # whether the model gets a shell and an edit tool
    edit_reply: str | None = None  # a reply that edits without tools, with `{path}`, `{old}` and `{new}`

    def __post_init__(self) -> None:
        if any(Path(name).is_absolute() or ".." in Path(name).parts or not Path(name).name for name in self.files):
            raise ValueError("Expected `files` to name paths below the scratch home")
        try:
            tomli_w.dumps(self.settings)
        except TypeError:
            raise ValueError("Expected `settings` that TOML can hold, which null is not") from None


class Subject(Struct, frozen=True):
    name: str
    about: About
    hookup: Hookup
    names_hosts: bool

    @property
    def takes_base_url(self) -> bool:
        """Whether `base_url` can send the CLI to the scripted model."""
        return self.about.wire in BASE_PATHS

    @property
    def is_scripted(self) -> bool:
        """Whether the CLI can be sent to the scripted model."""
        return self.takes_base_url or "{url}" in repr((self.hookup.settings, self.hookup.env, self.hookup.files))

    @property
    def has_tools(self) -> bool:
        return self.is_scripted and self.hookup.tools and not self.hookup.edit_reply


def load_subject(name: str, additions: Mapping[str, Any]) -> Subject:
    """`name` is a worker. Of the user's settings only the executable counts, and what describes a named worker."""
    settings = api.load_settings()
    worker = api.resolve_worker(name, settings)
    backend = api.load_backend(worker.backend)
    plugin = entry_points(group="dispatch.backends")[backend.name].load()
    described = dict(worker.settings.options) if name in settings.workers else {}
    if name in settings.workers and worker.settings.model and not backend.about.check_model:
        described["model"] = worker.settings.model  # it may be what chooses the provider
    fields: dict[str, Any] = {"settings": described}
    for source, given in ((f"{backend.name}'s CONTRACT", getattr(plugin, "CONTRACT", {})), ("--with", additions)):
        api.refuse_unknown(api.convert(given, dict[str, Any], source), Hookup.__struct_fields__, source)
        checked = api.convert(given, Hookup, source)
        for key in given:
            value = getattr(checked, key)
            fields[key] = fields.get(key, {}) | value if isinstance(value, dict) else value
    hookup = Hookup(**fields)
    if "executable" not in hookup.settings and (worker.settings.executable or backend.about.executable):
        hookup.settings["executable"] = backend.host(worker.settings).executable
    needs = backend.confinement("workspace-write", backend.host(worker.settings))
    return Subject(backend.name, backend.about, hookup, needs.hosts is not None or "hosts" in hookup.settings)

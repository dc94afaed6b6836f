"""What the user lets one session reach beyond the default sandbox, by flag or by config."""

import os
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from dispatch_core.network.hosts import not_a_host, parse_host
from dispatch_core.sessions.meta import Spec
from dispatch_core.settings.load import convert, path_from
from dispatch_core.settings.schema import Caps, Needs, Network, Settings
from dispatch_core.support import places
from dispatch_core.support.errors import DispatchError


class Flags(Protocol):
    """The fields that `Task` and `FollowUp` share."""

    allow_read: list[str] | None
    allow_write: list[str] | None
    allow_host: list[str] | None
    network: Network | None
    registry_credentials: bool | None


def grant_configured(spec: Spec, settings: Settings, flags: Flags) -> None:
    """Give a new session what the user's config grants. An empty list among the flags declines that kind."""
    configured = Needs(
        allow_read=[] if flags.allow_read == [] else settings.allow_read,
        allow_write=[] if flags.allow_write == [] else settings.allow_write,
        allow_host=[] if flags.allow_host == [] else settings.allow_host,
        network=settings.network,
    )
    _grant(spec, configured)
    spec.registry_credentials = settings.registry_credentials


def grant_flags(spec: Spec, flags: Flags) -> None:
    """Add what the flags grant to what the session has."""
    given = {key: value for key in Needs.__struct_fields__ if (value := getattr(flags, key, None))}
    needs = convert(given, Needs, "An option")
    for text in needs.allow_read:
        if not (path := _whole(text)).exists():
            raise DispatchError(f"{path} does not exist, so it cannot be made readable. Check --allow-read.")
    _grant(spec, needs)
    if flags.registry_credentials is not None:
        spec.registry_credentials = flags.registry_credentials
    if spec.enforcer == "landlock":
        _refuse_what_landlock_cannot_hold(spec)


def _refuse_what_landlock_cannot_hold(spec: Spec) -> None:
    from dispatch_core.backends.logins import all_logins
    from dispatch_core.engine.commands.reach import reading_policy
    from dispatch_core.sandbox import landlock_limits

    if spec.network != "open":
        landlock_limits.refuse_unfiltered_network()
    if spec.in_place and not spec.read_only:
        policy = reading_policy(replace(spec, repository=None), os.environ, None)  # a new tracker does not exist yet
        landlock_limits.refuse_open_secrets(spec.root, policy, spec.allow_write)
    if spec.allow_write:
        landlock_limits.refuse_open_credentials(spec.allow_read, spec.allow_write, all_logins())


def caps_of(settings: Settings) -> Caps:
    return Caps(**{key: getattr(settings, key) for key in Caps.__struct_fields__})


def _grant(spec: Spec, needs: Needs) -> None:
    spec.allow_host = list(dict.fromkeys([*spec.allow_host, *map(_checked_host, needs.allow_host)]))
    spec.allow_read = list(dict.fromkeys([*spec.allow_read, *map(_whole, needs.allow_read)]))
    spec.allow_write = list(dict.fromkeys([*spec.allow_write, *map(_writable, needs.allow_write)]))
    spec.network = needs.network or spec.network


def _whole(text: str) -> Path:
    if not text.strip() or "\0" in text:
        raise DispatchError(f"{text!r} is not a path, so the sandbox cannot allow it. Name a file or a folder.")
    return Path(path_from(Path(), text))


def _writable(text: str) -> Path:
    """The whole path, which is made as a folder if it is missing."""
    path = _whole(text)
    if path.is_relative_to(places.state() / "sessions"):
        raise DispatchError(f"{path} holds dispatch's verdicts, which no worker may write. Choose another path.")
    try:
        if not path.exists():
            path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DispatchError(f"{path} cannot be made: {error.strerror}. Check --allow-write.") from None
    return path


def _checked_host(text: str) -> str:
    host = text.strip().lower()
    if "/" in host or "@" in host:  # a URL would look as if only its path were allowed
        raise not_a_host(text)
    parse_host(host)
    return host

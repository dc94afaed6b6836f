"""Where Claude Code keeps the user's set-up."""

from pathlib import Path

from dispatch_core.plugin import Host


def claude_home(host: Host) -> Path:
    return Path(host.env.get("CLAUDE_CONFIG_DIR") or host.home / ".claude")


def state_file(host: Host) -> Path:
    return Path(host.env.get("CLAUDE_CONFIG_DIR") or host.home) / ".claude.json"


def login_file(host: Host) -> Path:
    return Path(_storage_folder(host) or host.home / ".claude") / ".credentials.json"


def keychain_service(host: Host) -> str:
    """The name of the login in the macOS Keychain. Any folder but the default adds a hash of its path."""
    if not (folder := _storage_folder(host)):
        return "Claude Code-credentials"
    from hashlib import sha256
    from unicodedata import normalize

    return f"Claude Code-credentials-{sha256(normalize('NFC', folder).encode()).hexdigest()[:8]}"


def _storage_folder(host: Host) -> str | None:
    return host.env.get("CLAUDE_SECURESTORAGE_CONFIG_DIR") or host.env.get("CLAUDE_CONFIG_DIR")

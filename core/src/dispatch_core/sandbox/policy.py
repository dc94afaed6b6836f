"""What a confined process may touch, and the credentials that stay hidden even in a folder that it may read."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dispatch_core.sandbox import wsl
from dispatch_core.sandbox.temporary import temporary_root
from dispatch_core.support import places

Access = Literal["hidden", "read", "write"]

_CREDENTIALS = (
    ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".oci", ".netrc", ".git-credentials", ".pypirc", ".pgpass",
    ".vault-token", ".cargo/credentials", ".gitconfig",
    ".password-store", ".docker/config.json", ".cargo/credentials.toml",
    ".terraform.d/credentials.tfrc.json", ".local/share/keyrings", ".local/share/python_keyring",
)  # fmt: skip
_CONFIG_CREDENTIALS = ("gh", "gcloud", "glab-cli", "doctl", "git/credentials", "git/config", "cli-dispatch")
# Browser profiles hold cookies and passwords.
_BROWSERS = (
    ".mozilla", "snap/firefox", "snap/chromium", ".var/app", ".local/share/recently-used.xbel", "Library/Safari",
    *(f".cache/{name}" for name in ("mozilla", "chromium", "google-chrome")),
    *(f".config/{name}" for name in ("mozilla", "chromium", "google-chrome", "BraveSoftware", "microsoft-edge")),
    *(f"Library/Application Support/{name}" for name in ("Google/Chrome", "Firefox", "BraveSoftware", "Arc")),
)  # fmt: skip
# Where Windows, and the tools above when they run on it, keep the same things.
_APP_DATA = (
    *(f"{side}/Microsoft/{name}" for side in ("Roaming", "Local") for name in ("Credentials", "Vault")),
    *(f"Roaming/{name}" for name in ("Microsoft/Protect", "Microsoft/Crypto", "GitHub CLI", "gcloud", "gnupg")),
    *(f"Roaming/{name}" for name in ("doctl", "postgresql", "terraform.d", "Mozilla", "Opera Software")),
    *(f"Local/{name}" for name in ("Google/Chrome", "Microsoft/Edge", "Chromium", "BraveSoftware", "Mozilla")),
    *(f"Local/{name}" for name in ("glab-cli", ".IdentityService", "Microsoft/TokenBroker")),
)
_KEYCHAINS = "~/Library/Keychains"
_CREDENTIAL_VARIABLES = (
    "GH_CONFIG_DIR", "CLOUDSDK_CONFIG", "AZURE_CONFIG_DIR", "KUBECONFIG", "AWS_SHARED_CREDENTIALS_FILE",
    "GOOGLE_APPLICATION_CREDENTIALS", "SSH_AUTH_SOCK",
)  # fmt: skip
# The usual names of a login file, which cover CLIs whose backend is not installed.
_LOGIN_FILES = ("auth.json", ".credentials.json", "oauth_creds.json")


class Policy(Struct):
    """Nothing is readable or writable, but for `rules`. The rule with the deepest path wins."""

    rules: dict[Path, Access]
    offline: bool = False  # no network but loopback: its own under bubblewrap, and not even that under Landlock
    open_ports: list[int] = []  # of other machines, for Seatbelt, where only programs that know of proxies can use ours
    closed_ports: list[int] = []  # on loopback, for Seatbelt: those of the user's own servers
    open_sockets: list[str] = []  # for Seatbelt: those of the user's servers that it may reach
    keychain: bool = False  # whether the macOS Keychain's services answer
    replacements: dict[Path, Path] = {}  # what bubblewrap shows in place of a hidden path; a folder is writable
    links: dict[Path, str] = {}  # the symbolic links on the way to a granted path, each with its text
    secrets: frozenset[Path] = frozenset()  # hidden paths that `offering` does not open

    def access_to(self, path: Path) -> Access:
        """What holds for a path that has no link in it."""
        return next((self.rules[above] for above in (path, *path.parents) if above in self.rules), "hidden")

    def in_order(self) -> list[tuple[Path, Access]]:
        """Shallowest first, without the rules that only repeat what holds above them."""
        ordered = sorted(self.rules.items(), key=lambda rule: len(rule[0].parts))
        return [
            (path, access)
            for path, access in ordered
            if not path.name or path in self.replacements or access != self.access_to(path.parent)
        ]

    def granting(self, access: Access, paths: Iterable[Path | str]) -> "Policy":
        """Add a rule for each path that exists. Enforcers act on real paths, so the links that lead there are noted."""
        rules, links = dict(self.rules), dict(self.links)
        for path in filter(os.path.exists, paths):
            real = os.path.realpath(path)
            rules[Path(real)] = access
            if access != "hidden" and real != str(path):
                links |= _links_on_the_way(Path(path).absolute())
        return replace(self, rules=rules, links=links)

    def offering(self, paths: Iterable[Path | str]) -> "Policy":
        """Make readable what dispatch found by itself, unless it is a secret, or holds the whole home folder."""
        home = Path(os.path.realpath(os.path.expanduser("~")))

        def is_harmless(path: Path | str) -> bool:
            real = Path(os.path.realpath(path))
            return not home.is_relative_to(real) and self.secrets.isdisjoint((real, *real.parents))

        return self.granting("read", filter(is_harmless, filter(os.path.exists, paths)))

    def hiding(self, secrets: Iterable[Path | str]) -> "Policy":
        """Hide these paths, so that only a grant of the path itself, or of one below it, opens one."""
        hidden = Policy({}).granting("hidden", secrets).rules
        return replace(self, rules=self.rules | hidden, secrets=self.secrets.union(hidden))

    def replacing(self, folder: Path, replacement: Path) -> "Policy":
        """Hide a folder or a file, and show another at its path where the enforcer can."""
        return replace(self.granting("hidden", [folder]), replacements={**self.replacements, folder: replacement})

    def with_keychain(self) -> "Policy":
        """For a CLI that can sign in only by reading the macOS Keychain itself."""
        return replace(self, keychain=True).granting("read", [os.path.expanduser(_KEYCHAINS)])


def _links_on_the_way(path: Path) -> dict[Path, str]:
    links = {}
    for part in filter(os.path.islink, (path, *path.parents)):
        link = Path(os.path.realpath(part.parent), part.name)
        links[link] = os.readlink(link)
        links |= _links_on_the_way(link.parent / links[link])
    return links


def hiding_secrets(logins: Iterable[Path]) -> Policy:
    home = os.path.expanduser("~")
    hidden: list[Path | str] = [
        *_secrets_in(home, os.environ.get("XDG_CONFIG_HOME") or f"{home}/.config"),
        *(value for name in _CREDENTIAL_VARIABLES if os.path.isabs(value := os.environ.get(name, ""))),
        os.path.expanduser(_KEYCHAINS),
        # Sockets that would run a command outside the sandbox.
        f"/run/user/{os.getuid()}/bus",
        f"/run/user/{os.getuid()}/systemd",
        "/var/run/docker.sock",
        wsl.INTEROP_SOCKETS,
        *places.private_paths(),
        temporary_root(),
        *logins,
    ]
    for profile in wsl.windows_profiles() if wsl.is_wsl() else ():
        hidden += _secrets_in(profile, f"{profile}/.config")
        hidden += [f"{profile}/_netrc", *(f"{profile}/AppData/{name}" for name in _APP_DATA)]
    return Policy({}).hiding(path for path in hidden if path != os.devnull)


def _secrets_in(home: str, config: str) -> list[str]:
    cli_folders = [*_entries(home, starting="."), *_entries(f"{home}/.local/share")]
    return [
        *(f"{home}/{name}" for name in (*_CREDENTIALS, *_BROWSERS)),
        *(f"{config}/{name}" for name in _CONFIG_CREDENTIALS),
        *(f"{folder}/{name}" for folder in cli_folders for name in _LOGIN_FILES),
    ]


def _entries(folder: str, starting: str = "") -> list[str]:
    try:
        names = os.listdir(folder)
    except OSError:  # on a Windows drive, a folder's mode does not tell whether it can be read
        return []
    return [f"{folder}/{name}" for name in names if name.startswith(starting)]

"""Recognising credentials, in variables and in files. Where it is in doubt, it says yes."""

import re
from pathlib import Path

_SECRET_WORDS = frozenset(
    {"KEY", "KEYS", "AUTH", "PASS", "PAT", "PWD", "COOKIE", "DSN", "JWT", "CREDS", "BEARER", "WEBHOOK"}
)
_SECRET_PARTS = ("SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "AUTHORIZATION", "SSHPASS")
_SECRET_ENDINGS = ("TOKEN", "APIKEY", "ACCESSKEY", "PRIVATEKEY")
_VAULT_SESSIONS = ("BW_SESSION", "OP_SESSION")

_SECRET_FILE = (
    r"(?i)secret|credential|passw|service.?account|(^|/)\.env|\.env$|(^|/)id_[a-z0-9]+$"
    r"|\.(pem|key|p8|p12|pfx|jks|keystore|kdbx|gpg|tfvars|tfstate|ovpn)$"
)
# A data file with one of these words in its name holds the user's own access or settings.
_PRIVATE_NAME_WORDS = frozenset(
    {"env", "tokens", "private", "cookies", "session", "login", "account", "accounts", "wallet", "vault", "local"}
    | {"config", "conf", "settings", "kubeconfig", "oauth", "certs"}
)
_KNOWN_KEY = (
    r"PRIVATE KEY( BLOCK)?-----(\s|\\n)+[\w+/:]{8}|://[^/\s:@]*:[^/\s@{$%<]+@\w"
    r"|\b(sk-[\w-]{20}|[sr]k_(live|test)_\w{16}|gh[pousr]_\w{20}|github_pat_\w{20}|glpat-[\w-]{20}|xox[a-z]-[\w-]{10}"
    r"|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30}|hf_[A-Za-z0-9]{30}|eyJ[\w-]{8,}\.eyJ|Bearer [\w.+/=-]{16})"
)
_QUOTED_FIELD = r"""\b([\w-]{2,60})["']?[ \t]*(?::=|[:=>])\s{0,20}["']([^"'\n]{1,200})"""
_PLAIN_FIELD = r"\b([\w-]{2,60})[ \t]*[:=>][ \t]*([^\s\"'<{\[][^\s<]{0,200})"
_SHORTEST_KEY = 12
_SEARCHED_BYTES = 16384
SECRET_GIT_KEY = r"(extraheader|helper|\w*(pass|password|token|secret|apikey))"  # the last part of a setting's name
_URL_LOGIN = r"(?i)(?<=://)[^/\s:@]*:[^/\s@]*@|(?<=https://)[^/\s@]+@|(?<=http://)[^/\s@]+@"


def looks_like_credential(name: str, value: str) -> bool:
    """Say whether a variable may hold a credential."""
    name = name.upper()
    if name == "PWD" or name.endswith("_PROXY"):  # without its proxy a worker has no network
        return False
    return (
        any(word in _SECRET_WORDS or word.endswith(_SECRET_ENDINGS) for word in name.split("_"))
        or any(part in name for part in _SECRET_PARTS)
        or name.startswith(_VAULT_SESSIONS)
        or any(field in value.lower() for field in ("password=", ";pwd="))
        or ("@" in value and bool(re.search(r"://[^/\s:@]*:[^/\s@]+@", value)))
    )


def holds_credential(text: str) -> bool:
    """Say whether a setting's value has a password in a URL, or a key of a known form."""
    return bool(re.search(rf"{_KNOWN_KEY}|(?i:[?&](\w*token|\w*key|sig)=)", text))


def is_secret_file(path: str, content: bytes, *, is_generated: bool = False) -> bool:
    """Say whether a file may hold a credential. Generated code is named after its source, so its name says less."""
    if re.search(_SECRET_FILE, path):
        return True
    words = _words(path)
    if not is_generated and (_PRIVATE_NAME_WORDS.intersection(words) or _names_credential(path)):
        return True
    if b"\0" in content[:8000] and not content.startswith((b"\xff\xfe", b"\xfe\xff")):
        # A compiled module is too large to search, and holds only what its sources do.
        return not is_generated and bool(re.search(_KNOWN_KEY, content.decode("latin-1")))
    text = content.replace(b"\0", b"").decode(errors="replace")  # which also makes UTF-16 readable
    fields = re.findall(_QUOTED_FIELD, text)
    if not is_generated:
        fields += re.findall(_PLAIN_FIELD, text)
    if path.lower().endswith((".csv", ".tsv")):
        names, values, *_ = (re.split(r"[,;\t]", line) for line in [*text.strip().split("\n", 2), ""])
        fields += zip(names, values, strict=False)
    return bool(re.search(_KNOWN_KEY, text)) or any(_is_secret_field(*field) for field in set(fields))


def file_holds_credential(file: Path) -> bool:
    """Say whether the start of a text file holds a credential, whatever the file is called."""
    return b"\0" not in (start := start_of(file)) and is_secret_file("", start)


def start_of(file: Path) -> bytes:
    """As much of a file as is worth searching for a credential."""
    try:
        with file.open("rb") as opened:
            return opened.read(_SEARCHED_BYTES)
    except OSError:
        return b""


def without_url_logins(text: str) -> str:
    """The text without the passwords in its URLs. Over HTTP the user's name goes too, as it is often a token."""
    return re.sub(_URL_LOGIN, "", text)


def _is_secret_field(name: str, value: str) -> bool:
    """A password can be any text, but a field such as `key` or `token` often holds a plain word."""
    value = value.strip().strip('"')
    if not value or _words(value) == _words(name) or not _names_credential(name):
        return False
    if any(part in name.upper() for part in _SECRET_PARTS):
        return True
    return len(value) >= _SHORTEST_KEY and " " not in value


def _names_credential(name: str) -> bool:
    return looks_like_credential("_".join(_words(name)), "")


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]

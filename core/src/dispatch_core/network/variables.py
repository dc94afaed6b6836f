"""The variables that lead a command to the sandbox's proxy, in place of the user's own."""

import os
from collections.abc import Iterable, Mapping

from dispatch_core.toolchain.registry import installed

# Each names a file or a folder of certificates, which a program behind a company's proxy cannot do without.
_CERTIFICATE_ENDINGS = ("_CERT_FILE", "_CERT_DIR", "_CA_BUNDLE", "_CA_CERTS", "_CAINFO", "_CA_CERTIFICATE")
_SCHEMES = ("http_proxy", "https_proxy", "all_proxy")
_LOOPBACK = ("localhost", ".localhost", "127.0.0.1", "::1", "0.0.0.0")


def proxy_settings(env: Mapping[str, str]) -> dict[str, str]:
    """The proxy variables, by their names in small letters. Where both spellings are set, that one wins."""
    return {name: value for name in (*_SCHEMES, "no_proxy") if (value := env.get(name) or env.get(name.upper()))}


def connection_variables(env: Mapping[str, str]) -> dict[str, str]:
    """Return those of the variables that choose a proxy, or the certificates to trust."""
    proxies = {spelling: value for name, value in proxy_settings(env).items() for spelling in (name, name.upper())}
    return proxies | {name: value for name, value in env.items() if name.endswith(_CERTIFICATE_ENDINGS)}


def certificate_paths(env: Mapping[str, str]) -> list[str]:
    return [value for name, value in env.items() if name.endswith(_CERTIFICATE_ENDINGS) and os.path.isabs(value)]


def through_proxy(env: Mapping[str, str], port: int, direct: Iterable[str], for_runtimes: bool) -> dict[str, str]:
    """The environment with the sandbox's proxy, for every host but loopback and those in `direct`."""
    host = "127.0.0.1"
    # Tools have variables of their own, such as npm_config_https_proxy, which may hold the user's password.
    endings = (*_SCHEMES, "no_proxy", "ftp_proxy", "config_proxy", "config_noproxy", "pip_proxy")
    routed = {name: value for name, value in env.items() if not name.lower().endswith(endings)}
    url, exceptions = f"http://{host}:{port}", ",".join(dict.fromkeys([*_LOOPBACK, *direct]))
    for name, value in {"http_proxy": url, "https_proxy": url, "no_proxy": exceptions}.items():
        routed[name] = routed[name.upper()] = value
    for toolchain in installed():
        about = toolchain.about
        templates = about.proxy_variables | (about.runtime_proxy_variables if for_runtimes else {})
        for name, template in templates.items():
            routed[name] = template.format(before=routed.get(name, ""), host=host, port=port).strip()
    return routed

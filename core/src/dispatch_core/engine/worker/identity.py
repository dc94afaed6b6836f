"""Where a worker's requests go, and on whose account. Limits and results belong to these, not to the model alone."""

from hashlib import sha256

from dispatch_core.backends.addresses import plain_url
from dispatch_core.backends.contract import About, Launch
from dispatch_core.backends.host import Host
from dispatch_core.sessions.meta import Identity


def identity_of(about: About, host: Host, launch: Launch) -> Identity:
    """The CLI's own settings can choose the endpoint and the account, as well as dispatch's."""
    own_hosts = [plain_url(name, about) if "://" in name else name for name in launch.hosts]
    endpoint = " ".join(sorted({host.address, *own_hosts} - {""}))
    key = vars(host).get("key")  # only if the plugin read it, as the keyring may ask to be unlocked
    if key and launch.account in (None, key.source):
        account = key.value
    else:
        account = launch.account_owner or ascii([launch.account or "", *map(host.env.get, about.account_variables)])
    return Identity(endpoint, sha256(account.encode(errors="replace")).hexdigest()[:8])

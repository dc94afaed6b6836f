"""Reaching a Dask cluster. Dask is optional and slow to import, so it is imported only here and on its workers."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dispatch_core import api, command

_CONNECT_SECONDS = 10
_PACKAGE = "dispatch-flows"


class NoScheduler(api.DispatchError):
    pass


@contextmanager
def client_of(address: str) -> Iterator[Any]:
    try:
        import distributed
    except ImportError as error:
        install = api.install_command("cluster")
        raise api.DispatchError(f"--cluster needs Dask ({error}). Run `{install}`.") from None
    dask: Any = distributed  # which has no types
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        dask.comm.get_address_host_port(address)  # a client that fails on this hangs as it is cleared away
    except ValueError:
        raise api.DispatchError(f"'{address}' is not an address. Give --cluster one like tcp://HOST:8786.") from None
    try:
        client = dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise NoScheduler(f"No Dask scheduler answers at {address}: {error}. Check --cluster.") from None
    try:
        yield client
    finally:
        client.close()


def check_cluster(address: str) -> None:
    """Refuse a cluster with no workers, or with another version of dispatch, since tasks travel as pickles."""
    from importlib.metadata import PackageNotFoundError, version

    with client_of(address) as client:
        if not (versions := client.run(version, _PACKAGE, on_error="return")):
            raise api.DispatchError(f"The cluster has no workers. Start some with `dask worker {address}`.")
        try:
            versions["the scheduler"] = client.run_on_scheduler(version, _PACKAGE)
        except PackageNotFoundError as error:
            versions["the scheduler"] = error
    own = version(_PACKAGE)
    # Any other error is that of a worker which is going away.
    unfit = [name for name, found in versions.items() if isinstance(found, str | PackageNotFoundError) and found != own]
    if unfit:
        raise api.DispatchError(
            f"{_PACKAGE} {own} is not installed on {command.name_some(unfit)}. Install it there, beside Dask."
        )

"""Who a worker is, so that its past turns can be found whatever name they ran under."""

from zlib import crc32

import msgspec
from msgspec import Struct

from dispatch_core import api

# Turns of format 1 have no endpoint or account. Their tag `variant` is all that tells two gateways apart.
_TURNS = f"""
    SELECT {", ".join(api.PastTurn.__struct_fields__)} FROM turns
    WHERE backend = ?1 AND requested_model IS ?2 AND coalesce(endpoint, ?3) = ?3 AND %s
    ORDER BY ended_at DESC LIMIT ?5
"""
_OF_THE_VARIANT = "coalesce(json_extract(tags, '$.variant'), ?4) = ?4"
_OF_THE_ACCOUNT = f"(account = ?6 OR (account IS NULL AND {_OF_THE_VARIANT}))"


class Profile(Struct):
    """A worker as it would start now, with its CLI's default model filled in."""

    name: str
    backend: str
    model: str | None
    effort: str | None
    variant: str
    billing: str
    provider: str | None
    endpoint: str
    account: str

    def past_turns(self, most: int) -> list[api.PastTurn]:
        """List its turns on any account, newest first. Those of a plain `dispatch run` count for each variant."""
        return self._turns(_OF_THE_VARIANT, most)

    def turns_on_its_account(self, most: int) -> list[api.PastTurn]:
        """List the turns that share its limits, whatever their effort, newest first."""
        return self._turns(_OF_THE_ACCOUNT, most, self.account)

    def _turns(self, condition: str, most: int, *more: str) -> list[api.PastTurn]:
        parameters = (self.backend, self.model, self.endpoint, self.variant, most, *more)
        rows = api.query_history(_TURNS % condition, parameters)
        return [api.PastTurn(**dict(zip(api.PastTurn.__struct_fields__, row, strict=True))) for row in rows]


def profile(name: str, task: api.Task, settings: api.Settings | None = None) -> Profile:
    """Find out how the worker would start in the task's folder. Raises `DispatchError` if it could not."""
    found = api.profile_of(name, settings or api.load_settings(task.folder), task.folder, task.model)
    worker = found.worker
    return Profile(
        name, worker.backend, found.model, worker.settings.effort, variant(worker), found.billing, found.provider,
        found.endpoint, found.account,
    )  # fmt: skip


def variant(worker: api.Worker) -> str:
    """Make a tag that tells apart two workers of one backend and model, such as two efforts."""
    own = worker.settings
    differences = msgspec.json.encode([own.effort, own.base_url, own.options], order="sorted", enc_hook=str)
    return f"{crc32(differences):08x}"

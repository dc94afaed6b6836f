"""Who a worker is, so that its past turns can be found whatever name they ran under."""

from zlib import crc32

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dispatch_core import api

_PAST_TURNS = f"""
    SELECT {", ".join(api.PastTurn.__struct_fields__)} FROM turns
    WHERE backend = ?1 AND requested_model IS ?2 AND coalesce(json_extract(tags, '$.variant'), ?3) = ?3
    ORDER BY ended_at DESC LIMIT ?4
"""


class Profile(Struct):
    """A worker as it would start now, with its CLI's default model filled in."""

    name: str
    backend: str
    model: str | None
    variant: str
    billing: str
    provider: str | None

    def past_turns(self, most: int) -> list[api.PastTurn]:
        """List its turns, newest first. Those of a plain `dispatch run` have no variant, and count for each."""
        rows = api.query_history(_PAST_TURNS, (self.backend, self.model, self.variant, most))
        return [api.PastTurn(**dict(zip(api.PastTurn.__struct_fields__, row, strict=True))) for row in rows]


def profile(name: str, task: api.Task) -> Profile:
    """Find out how the worker would start the task. Raises `DispatchError` if it could not."""
    worker = api.resolve_worker(name, api.load_settings(task.folder), task.model)
    launch = api.rehearse(replace(task, worker=name))
    assert launch
    return Profile(name, worker.backend, launch.model, variant(worker), launch.billing, launch.provider)


def variant(worker: api.Worker) -> str:
    """Make a tag that tells apart two workers of one backend and model, such as two efforts or two gateways."""
    own = worker.settings
    differences = msgspec.json.encode([own.effort, own.base_url, own.options], order="sorted", enc_hook=str)
    return f"{crc32(differences):08x}"

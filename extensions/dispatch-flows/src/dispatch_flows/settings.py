"""The table `[flows]` of the user's config. A repository cannot set it, as it chooses who sees the code."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct

from dispatch_core import api

AUTO = "auto"  # in place of a worker's name: the whole pool, as ranked
Text = Annotated[str, Meta(pattern=r"\S")]


class Benchmark(Struct, kw_only=True, forbid_unknown_fields=True):
    name: Text
    source: Text
    category: str | None = None  # None: it bears on every category
    scores: dict[str, Annotated[float, Meta(ge=0, le=100)]]  # percent, by worker


class FlowSettings(Struct, kw_only=True):
    planner: str | list[str] = []
    judge: str | None = None
    executor: str | list[str] = []
    reviewer: str | list[str] = []
    pool: list[str] = []
    hourly_rate: Annotated[float, Meta(ge=0, le=1e6)] = 0  # dollars that an hour of waiting for a worker is worth
    benchmarks: list[Benchmark] = []
    concurrency: dict[str, Annotated[int, Meta(ge=1)]] = {}  # sessions of one backend that a plan runs at once


def settings() -> FlowSettings:
    return api.section("flows", FlowSettings)


def listed(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())

"""The options of `dispatch pr`."""

from msgspec import Struct


class Options(Struct, kw_only=True):
    base: str | None = None
    branch: str | None = None
    message: str | None = None
    no_verify: bool = False
    per_task: bool = False  # for a plan's first push
    force: bool = False
    unattended: bool = False
    agreed: list[str] = []  # the user's unpushed commits that may go along

"""A copy of the plan as it was last run, so that the run reads the same whatever becomes of the file."""

import os
import zlib
from pathlib import Path

import msgspec
from msgspec.structs import replace

from dispatch_core import api
from dispatch_flows.plans.file.plan import Plan
from dispatch_flows.plans.store.journal import PlanJournal

LIMIT_MB = 20


def save_snapshot(plan: Plan) -> None:
    copy = replace(plan, shown_as=str(plan.file), unconfined=False, allowed={}, parent=None)
    api.write_atomically(PlanJournal(plan.id).snapshot_file, msgspec.json.encode(copy, enc_hook=os.fspath))


def read_snapshot(journal: PlanJournal) -> Plan | None:
    """Return None if there is no whole copy. The first release kept none."""
    try:
        plan = msgspec.json.decode(journal.snapshot_file.read_bytes(), type=Plan, dec_hook=lambda _, text: Path(text))
    except (FileNotFoundError, msgspec.DecodeError, UnicodeError):
        return None
    plan.id = journal.id  # even if the file has been replaced with a link
    return plan


def checksum_of(text: str) -> int:
    return zlib.crc32(text.encode())


def has_file_changed(plan: Plan) -> bool:
    """Say whether the plan's file has been edited or deleted since it was read."""
    try:
        return checksum_of(api.read_text(plan.file, plan.shown_as, LIMIT_MB)) != plan.checksum
    except api.DispatchError:
        return True

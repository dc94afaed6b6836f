"""The record of a change to the checkout, written before the change begins."""

import json
import os
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from dispatch_core.delivery.landing import Landing
from dispatch_core.delivery.steps import Step
from dispatch_core.support.errors import DispatchError

# From `open` a change goes to `accepted` and then `landed`, or to `undone`.
State = Literal["open", "accepted", "landed", "undone"]
_STATES: tuple[State, ...] = ("open", "accepted", "landed", "undone")


class RefMove(Struct):
    """The move of a branch, or of a detached HEAD. Once git has made it, the whole change counts as accepted."""

    ref: str
    old: str | None
    new: str
    is_checked_out: bool = True  # so that the index must follow
    is_backward: bool = False


class Intent(Struct, kw_only=True):
    name: str  # unique, for the folders that this change makes
    purpose: dict[str, Any]  # the caller's own, for its records once the change has landed
    landing: Landing | None = None  # None for a commit to a new branch
    staging: list[str] = []
    steps: list[Step] = []
    keeps_removed: bool = False
    move: RefMove | None = None
    trial_branch: tuple[str, str] | None = None  # a ref made for hooks to see, and the commit that it was made at


class Journal:
    """A folder that exists while a change is unsettled. Its one file is renamed from state to state.

    A rename needs no disk space, so a full disk cannot keep a change from being accepted or undone.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @property
    def state(self) -> State | None:
        return next((state for state in _STATES if (self.folder / state).exists()), None)

    def write(self, intent: Intent) -> None:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        with (self.folder / "draft").open("w") as file:
            file.write(json.dumps(msgspec.to_builtins(intent)))  # msgspec's JSON cannot hold every file name
            file.flush()
            os.fsync(file)
        os.rename(self.folder / "draft", self.folder / "open")

    def read(self) -> Intent:
        try:
            return msgspec.convert(json.loads((self.folder / str(self.state)).read_text()), Intent)
        except (ValueError, msgspec.ValidationError) as error:
            raise DispatchError(
                f"The record of an unfinished apply or rewind is damaged ({error}). "
                f"Check your checkout with `git status`, and then delete {self.folder}."
            ) from None

    def advance(self, state: State) -> None:
        os.rename(self.folder / str(self.state), self.folder / state)

    def copies(self, intent: Intent, kind: Literal["removed", "displaced"]) -> Path:
        """Return the folder for files that a rewind removed, or that lost their place to a save. It outlives this."""
        return self.folder.with_name(f"{kind}-{intent.name}")

    @property
    def hooks_checkout(self) -> Path:
        return self.folder / "checkout"

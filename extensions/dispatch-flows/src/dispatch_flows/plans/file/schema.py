"""The keys of a plan file."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from dispatch_core import api
from dispatch_flows.plans.file.problems import Complain

Seconds = Annotated[float, Meta(gt=0, le=1e9)]
Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1, le=1_000_000_000)]
Concurrency = dict[str, Positive]
Kind = Literal["worker", "solve", "race", "shell", "approval"]


class Heading(Struct, kw_only=True, forbid_unknown_fields=True):
    """`[plan]`"""

    title: str | None = None
    verify: list[str] | None = None  # for the merged result; None runs every task's commands


class Defaults(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """`[defaults]`"""

    # As for `route`.
    worker: list[str] = []
    role: str | None = None
    category: str | None = None
    wait_for_reset: bool = False
    until_done: bool = False
    # As for `solve` and `race`.
    flow: Literal["route", "solve", "race"] = "route"
    planner: list[str] = []
    reviewer: list[str] = []
    rounds: Count = 2
    adversarial: bool = False
    # As for `run`.
    verify: list[str] | None = None
    no_verify: bool = False
    retries: Count | None = None
    model: str | None = None
    effort: str | None = None
    cwd: str = "."
    base: str | None = None
    sandbox: Literal["read-only", "workspace-write"] | None = None
    read_only: bool = False
    only: list[str] = []
    no_delete: bool = False
    allow_check_edits: bool = False
    allow_old_failures: bool = False
    expect: Literal["change", "same"] | None = None
    mutants: bool = False
    max_runtime: Seconds | None = None
    idle_timeout: Seconds | None = None
    verify_timeout: Seconds | None = None
    max_cost: Annotated[float, Meta(ge=0, le=1e9)] | None = None
    max_tool_calls: Count | None = None
    # A plan's own.
    allow_no_change: bool = False
    batch: Positive | None = None  # files
    batch_tokens: Positive | None = None


class Spec(Defaults, kw_only=True):
    """`[tasks.NAME]`"""

    prompt: str = ""
    prompt_file: str | None = None
    run: list[str] = []  # shell commands, in place of a prompt
    approve: bool = False  # it waits for a person before it starts
    title: str | None = None
    needs: list[str] = []
    each: list[str] = []
    done: bool = False  # finished outside the plan
    hold: str | None = None  # why it must not start yet

    @property
    def only_reads(self) -> bool:
        return self.read_only or self.sandbox == "read-only"

    @property
    def kind(self) -> Kind:
        if self.run:
            return "shell"
        if self.approve and not (self.prompt or self.prompt_file):
            return "approval"
        if self.flow == "route":
            return "worker"
        return self.flow

    @property
    def is_flow(self) -> bool:
        """Whether it takes more than its own session's verdict to pass."""
        return self.flow != "route" or bool(self.reviewer)

    @property
    def does_no_work(self) -> bool:
        """Whether it has no attempts, and only hands on the work of its needs."""
        return self.done or self.kind == "approval"


# Moving a plan to another worker must not pay for it all again, so these count only where a task sets them itself.
WHO_WORKS = frozenset({"worker", "model", "effort", "planner"})
# Changing these says nothing new about the work, so a task that has passed stays passed.
INCIDENTAL = WHO_WORKS | {
    "retries", "max_runtime", "idle_timeout", "verify_timeout", "max_cost", "max_tool_calls", "wait_for_reset",
    "until_done", "category", "allow_no_change", "title", "hold", "prompt_file", "each", "needs", "mutants", "rounds",
    "batch", "batch_tokens", "approve",
}  # fmt: skip

_LISTS = ("worker", "verify", "only", "needs", "each", "run", "planner", "reviewer")
_CHOICES = {
    "flow": '"solve", "race" or "route"',
    "expect": '"change" or "same"',
    "sandbox": '"read-only" or "workspace-write"',
}
_WIDENS = "widens the sandbox, which a plan may not do. Remove it; your own config can allow more."
_CHOOSES = "is for your own config, never a plan. Remove it."
_REFUSED = {
    **dict.fromkeys(("allow_read", "allow_write", "allow_host", "network", "pass_env"), _WIDENS),
    "registry_credentials": _WIDENS,
    **dict.fromkeys(("executable", "base_url"), _CHOOSES),
    **{key: f"is for the whole run. Pass --{key} to `dispatch plan run`." for key in ("apply", "background", "jobs")},
    "in_place": "would let the worker write your own files, which a plan may not do. Remove it.",
    **dict.fromkeys(("approved", "approved_by"), "is not for the file to say. Run `dispatch plan approve`."),
    **dict.fromkeys(("command", "commands", "shell"), "is called 'run' here."),
    "depends_on": "is called 'needs' here.",
}


def spelt(key: str) -> str:
    return key.lower().replace("-", "_")


def tidied(table: object, kind: type[Struct], complain: Complain) -> dict[str, Any]:
    """Return the table's valid entries, with keys in one spelling and lone strings as lists."""
    if not isinstance(table, dict):
        complain("it must be a table of keys.")
        return {}
    entries = {spelt(key): value for key, value in table.items()}
    entries |= {key: [entries[key]] for key in _LISTS if isinstance(entries.get(key), str)}
    entries |= {key: entries[key].strip().lower() for key in _CHOICES if isinstance(entries.get(key), str)}
    if len(entries) < len(table):
        complain("it has one key in two spellings. Remove one.")
    try:
        msgspec.convert(entries, kind)
    except msgspec.ValidationError:
        entries = {key: value for key, value in entries.items() if _accepts(kind, key, value, complain)}
    if entries.pop("no_verify", False):
        if entries.get("verify"):
            complain("'verify' contradicts 'no_verify'. Remove one.")
        entries["verify"] = []
    return entries


def _accepts(kind: type[Struct], key: str, value: object, complain: Complain) -> bool:
    try:
        msgspec.convert({key: value}, kind)
    except msgspec.ValidationError as error:
        if key in _REFUSED:
            complain(f"'{key}' {_REFUSED[key]}")
        elif (key, value) == ("sandbox", "none"):
            complain('sandbox = "none" is not for a plan to choose. Remove it; you can pass --sandbox none to the run.')
        elif key in _CHOICES and key in kind.__struct_fields__:
            complain(f"'{key}' has a wrong value. Give {_CHOICES[key]}.")
        elif key in kind.__struct_fields__:
            complain(f"'{key}' has a wrong value. {str(error).partition(' - at ')[0].replace(' | null', '')}.")
        elif kind is Defaults and key in Spec.__struct_fields__:
            complain(f"'{key}' belongs in a task.")
        else:
            complain(f"unknown key '{key}'.{api.did_you_mean(key, kind.__struct_fields__)}")
        return False
    return True

"""What a caller asks for, and how it becomes a spec."""

import os
import re
from pathlib import Path

from msgspec import Struct

from dispatch_core.backends.workers import resolve_worker
from dispatch_core.checks.usual_verify import usual_verify
from dispatch_core.operations.committed_settings import settings_at
from dispatch_core.operations.grants import caps_of, grant_configured, grant_flags
from dispatch_core.sandbox.enforcers import choose_enforcer
from dispatch_core.sessions import attachments
from dispatch_core.sessions.evidence import Expectation
from dispatch_core.sessions.meta import Commands, Spec
from dispatch_core.sessions.store import Session
from dispatch_core.settings.load import checked_commands, convert, load_settings
from dispatch_core.settings.schema import PROMPT_LIMIT_MB, BackendSettings, Limits, Mode, Network, Settings
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.files import MEGABYTE
from dispatch_core.support.globs import expand_braces
from dispatch_core.support.text import one_line
from dispatch_core.toolchain import registry
from dispatch_core.toolchain.files import Files
from dispatch_core.workspaces.changes import pathspecs
from dispatch_core.workspaces.checkout_files import CheckoutFiles
from dispatch_core.workspaces.repository import Repository, ask_location
from dispatch_core.workspaces.tree_files import TreeFiles


class Task(Struct):
    """The options of `dispatch run`. None leaves a choice to the settings."""

    worker: str | None  # None runs no worker, and only runs `commands` or verifies `start`
    prompt: str
    verify: list[str] | None = None  # an empty list is `--no-verify`
    retries: int | None = None
    model: str | None = None
    effort: str | None = None
    cwd: str | Path | None = None
    base: str | None = None  # what the patch is measured from
    start: str | None = None  # a commit that already holds part of the work; needs `base`
    in_place: bool = False
    sandbox: Mode | None = None
    read_only: bool = False
    allow_write: list[str] | None = None
    only: list[str] = []
    no_delete: bool = False
    allow_check_edits: bool = False
    max_runtime: float | None = None
    idle_timeout: float | None = None
    verify_timeout: float | None = None
    max_cost: float | None = None
    max_tool_calls: int | None = None
    context: str = ""  # background for the worker, such as a plan, that is not the user's own words
    title: str | None = None
    apply: bool = False
    parent: str | None = None
    tags: dict[str, str] = {}  # the caller's own labels, kept in the record and the history
    allow_no_change: bool = False  # changing nothing is a result too, and is verified like any other
    expect: Expectation | None = None  # "change" demands a proof, and "same" that the same tests pass
    allow_old_failures: bool = False
    mutants: bool = False
    budget: float | None = None  # what is left of its job's; it replaces `max_cost` for this run, and no later one
    settings_from: str | None = None  # a commit whose .dispatch.toml counts, in place of the checkout's
    allow_read: list[str] | None = None
    allow_host: list[str] | None = None
    network: Network | None = None
    registry_credentials: bool | None = None
    image: list[str] = []  # pictures for the model; like `attach`, relative to the caller's folder and not to `cwd`
    attach: list[str] = []  # files that the worker gets copies of
    sealed: bool = False  # it can reach no version of the project but `base`: no history, and not the checkout
    review_command: str | None = None  # if set, `apply` needs an approval, which this asks for; `{id}` is the session's
    with_notes: bool = True  # whether the worker gets the project's notes
    builds_on: str | None = None  # a session whose work this one takes over, and with it any rejection
    commands: list[str] = []  # for a shell to run in place of a worker; `prompt` then only describes them
    commit_message: str | None = None  # for work that no worker describes

    @property
    def is_read_only(self) -> bool:
        return self.read_only or self.sandbox == "read-only"

    @property
    def headline(self) -> str:
        return one_line(self.title or self.prompt.strip().partition("\n")[0], 72)

    @property
    def folder(self) -> Path:
        """Where it runs."""
        if not os.path.isdir(folder := os.path.expanduser(self.cwd or ".")):
            raise DispatchError(f"{folder} is not a folder. Check --cwd.")
        return Path(folder).resolve()


def checked_prompt(text: str) -> str:
    data = text.encode(errors="replace")
    if len(data) > PROMPT_LIMIT_MB * MEGABYTE:
        raise DispatchError(
            f"The prompt is over the limit of {PROMPT_LIMIT_MB} MB. Name files instead of pasting them."
        )
    if not text.strip():
        raise DispatchError("The prompt is blank. Give it as an argument, with --prompt-file, or on stdin with `-`.")
    if "\0" in text:
        raise DispatchError("The prompt holds NUL bytes, so it is not UTF-8 text. Save it as UTF-8.")
    return data.decode()


def checked_budget(budget: float | None) -> float | None:
    return convert({"max_cost": budget}, Limits, "An option").max_cost


def limits_with(defaults: Limits, chosen: object) -> Limits:
    values = {name: getattr(defaults, name) for name in Limits.__struct_fields__}
    values |= {name: value for name in values if (value := getattr(chosen, name, None)) is not None}
    return convert(values, Limits, "An option")


def to_spec(task: Task, session: Session) -> Spec:
    """Check the task and resolve every setting."""
    cwd, read_only = task.folder, task.is_read_only
    location = ask_location(cwd)
    settings = _settings_of(task)
    registry.installed()  # raises if a toolchain is broken
    worker = resolve_worker(task.worker, settings, task.model, task.effort) if task.worker is not None else None
    _refuse_contradictions(task)
    mode: Mode = "read-only" if read_only else convert(task.sandbox or "workspace-write", Mode, "--sandbox")  # type: ignore[arg-type]
    enforcer = None if task.sandbox == "none" else choose_enforcer()

    repository = Repository.find(cwd, location)
    if not (repository or task.in_place):
        raise DispatchError(f"{cwd} is not in a git repository. Run `git init` there, or pass --in-place.")
    root = repository.root if repository else cwd
    if task.in_place and not read_only and Path.home().resolve().is_relative_to(root):
        raise DispatchError(
            f"Working in place in {root} would open your whole home folder. Run from a project's folder."
        )
    if not str(cwd).isprintable():
        raise DispatchError(f"The path {str(cwd)!r} is not valid text. Rename that folder.")

    if task.in_place and read_only:
        repository = None  # it has no changes to record
    elif not repository:
        tracker = session.home / "store.git"  # for a folder that is outside git
        repository = Repository(root, tracker, tracker, store_path=tracker)
    verify = _verify_of(task, repository, root, settings)
    needs_setup = not read_only or task.verify or task.commands
    project = _below(root, settings.folders.get("protect", root))
    spec = Spec(
        backend=worker.backend if worker else None,
        worker=worker.settings if worker else BackendSettings(),
        commands=checked_commands(task.commands),
        root=root,
        alias=_alias(task.cwd, cwd, root),
        folder=_below(root, cwd),
        repository=repository,
        in_place=task.in_place,
        mode=mode,
        read_only=read_only,
        enforcer=enforcer,
        caps=caps_of(settings),
        pass_env=settings.pass_env,
        verify=verify,
        setup=configured_commands("setup", root, cwd, settings) if needs_setup else Commands(),
        protect=pathspecs(_patterns(settings.protect, root, root / project), project),
        allow_check_edits=task.allow_check_edits,
        allow_old_failures=task.allow_old_failures,
        expect=checked_expectation(task.expect, verify, read_only),
        mutants=task.mutants,
        only=_patterns(convert(task.only, list[str], "`only`"), root, cwd),
        no_delete=task.no_delete,
        allow_no_change=task.allow_no_change,
        limits=limits_with(settings, task),
        budget=checked_budget(task.budget),
        apply=task.apply,
        attachments=attachments.checked(task.image, task.attach, turn=1),
        sealed=task.sealed,
        own_caches=session.home / "caches" if task.sealed and worker else None,
    )
    grant_configured(spec, settings, task)
    grant_flags(spec, task)
    return spec


def verify_commands(task: Task) -> list[str]:
    """Return the commands that would verify the task: its own, or the configured ones, or the detected ones."""
    return resolved_verify(task).lines


def resolved_verify(task: Task) -> Commands:
    repository = Repository.find(task.folder)
    return _verify_of(task, repository, repository.root if repository else task.folder, _settings_of(task))


def _settings_of(task: Task) -> Settings:
    return settings_at(task.settings_from, task.folder) if task.settings_from else load_settings(task.folder)


def _verify_of(task: Task, repository: Repository | None, root: Path, settings: Settings) -> Commands:
    cwd = task.folder
    if task.verify is not None or task.is_read_only:
        return Commands(checked_commands(task.verify or []), _below(root, cwd))
    # Nobody asked for a detected command, so it runs a worker's code only where that can do no harm.
    is_exposed = task.in_place or (task.sandbox == "none" and (task.worker is not None or task.commands))
    if "verify" in settings.given or is_exposed or not repository:
        return configured_commands("verify", root, cwd, settings)
    files: Files = CheckoutFiles(repository)
    if task.settings_from:
        files = TreeFiles(repository.git, repository.commit_named(task.settings_from))
    elif task.base and (task.worker is not None or not task.start):
        files = TreeFiles(repository.git, repository.commit_named(task.base))
    folder, lines = usual_verify(files, _below(root, cwd))
    return Commands(lines, folder, is_detected=bool(lines))


def checked_expectation(expect: str | None, verify: Commands, read_only: bool) -> Expectation | None:
    if expect is None:
        return None
    if read_only or not verify.lines:
        raise DispatchError("--expect is judged by verify, on a change. Give --verify in a run that may write.")
    return convert(expect, Expectation, "--expect")  # type: ignore[arg-type]


def configured_commands(kind: str, root: Path, cwd: Path, settings: Settings | None = None) -> Commands:
    """Return the configured `verify` or `setup`, to run in the folder of the project's file that gives them."""
    settings = settings or load_settings(cwd)
    return Commands(checked_commands(getattr(settings, kind)), _below(root, settings.folders.get(kind, cwd)))


def _below(root: Path, folder: Path) -> str:
    return str(folder.relative_to(root)) if folder.is_relative_to(root) else "."


def _alias(given: str | Path | None, cwd: Path, root: Path) -> Path | None:
    spelt = Path(os.path.normpath(Path(os.environ.get("PWD", cwd), given or ".")))
    return next((path for path in (spelt, *spelt.parents) if path != root and path.resolve() == root), None)


def _patterns(patterns: list[str], root: Path, folder: Path) -> list[str]:
    """Check the globs, and return them relative to `folder` and with their braces written out."""
    given = [os.path.relpath(text, folder) if text.startswith(f"{root}/") else text for text in patterns]
    relative = expand_braces(given)
    for pattern in relative:
        if re.search(r"\\([\w*]|\{[^\\]*\})", pattern):
            raise DispatchError(f"The pattern '{pattern}' has a backslash. Separate folders with /.")
        if not pattern.strip() or not Path(os.path.normpath(folder / pattern.lstrip("/"))).is_relative_to(root):
            raise DispatchError(f"The pattern '{pattern}' names nothing inside {root}. Give one such as 'src/**'.")
    return relative


def _refuse_contradictions(task: Task) -> None:
    for wrong, advice in (
        (task.read_only and task.sandbox == "workspace-write", "--read-only contradicts --sandbox workspace-write"),
        (task.in_place and (task.base or task.start), "--in-place works on the files as they are, not on --base"),
        (task.commands and (task.worker or task.in_place), "`commands` run in a workspace, and with no worker"),
        (task.is_read_only and task.apply, "A read-only run has nothing to --apply"),
        (task.sealed and (task.in_place or task.sandbox == "none"), "`sealed` needs a workspace and a sandbox"),
    ):
        if wrong:
            raise DispatchError(f"{advice}. Leave one of the two out.")
    if task.start and not task.base:
        raise DispatchError("`start` needs the `base` that its work is measured from.")

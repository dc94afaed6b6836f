"""The Python API, for programs and extensions. docs/reference/python-api.md describes every name.

    from dispatch_core import api

    record = api.run(api.Task("WORKER", "fix the failing test", verify=["pytest -q"]))
    if record.outcome == "passed":
        api.apply(record.id)

Expected failures raise `DispatchError`. A run that fails is not an error: its record says how.
"""

from dispatch_core.backends.registry import aliases, backend_names, canonical_name, load_backend
from dispatch_core.backends.workers import Worker, resolve_worker
from dispatch_core.delivery.aside import commit_aside
from dispatch_core.delivery.parts import Part, commit_all_but_last
from dispatch_core.delivery.users_git import UsersGit
from dispatch_core.jobs.actions import (
    apply,
    apply_warnings,
    approve,
    attach,
    diff,
    discard,
    job_to_resume,
    kill,
    reject,
    require_accepted,
    result,
    resume,
    revision_of,
    rewind,
    show,
    start_verify,
    tell,
    verify,
    wait,
    watch,
)
from dispatch_core.jobs.composite import CompositeJob, Stopped
from dispatch_core.jobs.folder import JobFolder
from dispatch_core.jobs.job import Job, Progress, Step, Told
from dispatch_core.jobs.journal import Journal
from dispatch_core.jobs.kinds import find_job, job_of
from dispatch_core.jobs.listing import ListedJob, composite_jobs, each_job
from dispatch_core.jobs.sending import commit_message, note_sent, start_verify_commit, starting_commit, unnamed_hazards
from dispatch_core.jobs.state import JobState, read_stored
from dispatch_core.jobs.steps import session_if_kept
from dispatch_core.operations.cleaning import clean
from dispatch_core.operations.follow_up import FollowUp
from dispatch_core.operations.inspecting import event_offset, line_start, read_if_changed, read_log, session_revision
from dispatch_core.operations.listing import BackendInfo, backends, hidden_paths
from dispatch_core.operations.notes import NOTES, remember
from dispatch_core.operations.reading import read_events, revision, session_ids, sessions
from dispatch_core.operations.rehearsal import WorkerProfile, profile_of, rehearse
from dispatch_core.operations.starting import ask, run, start
from dispatch_core.operations.suite import Suite, SuiteResult
from dispatch_core.operations.task import Task, verify_commands
from dispatch_core.sandbox.enforcers import choose_enforcer
from dispatch_core.sessions.evidence import Evidence
from dispatch_core.sessions.history import PastTurn, query_history
from dispatch_core.sessions.pricing import price_of
from dispatch_core.sessions.record import (
    EXIT_CODES,
    OWN_FILES,
    Error,
    FileChange,
    Outcome,
    Record,
    Rejection,
    ReviewFinding,
    Sandbox,
    Severity,
    State,
    Usage,
    Verify,
)
from dispatch_core.sessions.retention import Removal
from dispatch_core.sessions.store import new_id
from dispatch_core.sessions.transcript import (
    CommandFinished,
    CommandStarted,
    SessionEvent,
    TurnEnded,
    TurnStarted,
    progress_line,
    purpose_in_words,
)
from dispatch_core.settings.load import convert, load_settings, read_toml, refuse_unknown, section
from dispatch_core.settings.needs import grant_needs, ungranted_needs
from dispatch_core.settings.schema import Needs, Price, Settings
from dispatch_core.support.entry_points import install_command
from dispatch_core.support.errors import Changed, Conflict, DispatchError, NotAccepted, StillRunning, did_you_mean
from dispatch_core.support.files import read_text, write_atomically
from dispatch_core.support.globs import expand_braces, matches_any
from dispatch_core.support.places import config_file, extension_folder
from dispatch_core.system.descendants import is_inside_session
from dispatch_core.system.locks import locked
from dispatch_core.workspaces.repository import Repository

__all__ = [
    # Running
    "Task", "FollowUp", "start", "rehearse", "run", "ask", "resume", "attach", "kill", "wait", "tell", "Told",
    "verify", "start_verify", "verify_commands", "OWN_FILES", "Suite", "SuiteResult", "NOTES", "remember",
    # Reading
    "Record", "Error", "FileChange", "Sandbox", "Usage", "Verify", "Evidence", "Outcome", "State", "EXIT_CODES",
    "show", "sessions", "session_ids", "result", "diff", "revision",
    "SessionEvent", "TurnStarted", "TurnEnded", "CommandStarted", "CommandFinished",
    "watch", "read_events", "progress_line", "purpose_in_words", "PastTurn", "query_history",
    "session_if_kept", "read_log", "event_offset", "line_start", "session_revision", "read_if_changed",
    # Deciding
    "apply", "require_accepted", "discard", "rewind", "clean", "Removal", "apply_warnings", "revision_of",
    # Reviewing
    "reject", "approve", "Rejection", "ReviewFinding", "Severity",
    # Delivering elsewhere
    "commit_message", "starting_commit", "unnamed_hazards", "commit_aside", "Part", "commit_all_but_last",
    "start_verify_commit", "note_sent",
    "UsersGit",
    # Jobs
    "Job", "find_job", "job_of", "job_to_resume", "each_job", "composite_jobs", "ListedJob", "Step", "Progress",
    "CompositeJob", "JobState", "JobFolder", "Journal", "Stopped", "read_stored",
    # Backends and settings
    "BackendInfo", "backends", "backend_names", "aliases", "canonical_name", "load_backend",
    "Worker", "resolve_worker", "Settings", "load_settings", "config_file", "choose_enforcer", "Price", "price_of",
    "Needs", "ungranted_needs", "grant_needs", "WorkerProfile", "profile_of",
    # Errors
    "DispatchError", "Conflict", "StillRunning", "NotAccepted", "Changed",
    # For extensions
    "Repository", "section", "extension_folder", "install_command", "did_you_mean", "new_id", "hidden_paths",
    "expand_braces", "matches_any", "is_inside_session",
    "read_text", "read_toml", "convert", "refuse_unknown", "write_atomically", "locked",
]  # fmt: skip

"""The commits that one push adds to the branch, and their messages."""

import os
from pathlib import Path

from dispatch_core import api, command
from dispatch_github.git.replaying import refuse_uncommitted
from dispatch_github.publishing.options import Options
from dispatch_github.publishing.stored import Push
from dispatch_github.publishing.work import Work, subject_of
from dispatch_github.writing.prompts import fix_message


def make_commits(work: Work, options: Options, tree: str, parent: str, last: Push | None) -> tuple[str, list[str]]:
    """Commit `tree` on `parent`, after a commit for each earlier task if asked. Returns the tip and any warnings."""
    repository, skips_hooks = work.repository, options.skips_hooks
    if options.per_task and work.parts and not last:
        made, last_part = api.commit_all_but_last(repository, work.parts, parent, skips_hooks)
        message = last_part.message
    else:
        made, message = [], options.message or _message(work, last)
    tip = api.commit_aside(repository, tree, made[-1].id if made else parent, message, no_verify=skips_hooks)
    for commit in (*made, tip):
        refuse_uncommitted(repository, work.start, work.record, parent, commit.id)
    if skips_hooks and not options.no_verify and (hooks := _installed_hooks(repository)):
        tip.warnings.append(
            f"With nobody looking, your hooks were skipped: {', '.join(hooks)}. They would run outside the "
            "sandbox. To run them, set unattended_hooks = true under [github] in your config."
        )
    return tip.id, tip.warnings


def _message(work: Work, last: Push | None) -> str:
    """Describe what the work has gained since the last push."""
    record = work.record
    if not last:
        return work.message
    if work.parts:
        return _message_for_tasks([part for part in work.parts if part.after not in last.parts]) or work.message
    if for_this_fix := fix_message(record.answer or ""):
        return work.cleaned(for_this_fix)
    if record.commit_message and record.commit_message != last.workers_message:
        return work.message
    summary = command.clip(command.printable(record.answer or ""), 4000)
    return work.cleaned(f"{subject_of(work.message)}\n\n{summary}")


def _message_for_tasks(parts: list[api.Part]) -> str | None:
    if len(parts) < 2:
        return parts[0].message if parts else None
    subjects = [subject_of(part.message) for part in parts]
    title = f"{subjects[0]}, and {command.counted(len(parts) - 1, 'more change')}"
    return command.clip("\n".join([title, "", *(f"- {subject}" for subject in subjects)]), 4000)


def _installed_hooks(repository: api.Repository) -> list[str]:
    """Name the user's hooks that git's --no-verify skips."""
    folder = Path(repository.root, api.UsersGit(repository.root)("rev-parse", "--git-path", "hooks"))
    return [name for name in ("pre-commit", "commit-msg", "pre-push") if os.access(folder / name, os.X_OK)]

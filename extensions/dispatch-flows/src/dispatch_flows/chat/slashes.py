"""The `/commands`. Each gets the conversation and the rest of its line."""

import shlex
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import click

from dispatch_core import api, command
from dispatch_flows.chat import replies
from dispatch_flows.chat.checking import review_work, verify_work
from dispatch_flows.chat.conversation import Conversation
from dispatch_flows.chat.modes import MODES
from dispatch_flows.chat.saving import save_last_task
from dispatch_flows.recipes import flags
from dispatch_flows.settings import AUTO


class Slash(NamedTuple):
    summary: str
    act: Callable[[Conversation, str], None]
    choices: Callable[[], Iterable[str]] = list  # to complete its argument


def _enter(mode: str, chat: Conversation, message: str) -> None:
    chat.mode = mode
    if message:
        replies.reply(chat, chat.send(message))


def _mode(chat: Conversation, name: str) -> None:
    if name and name not in MODES:
        raise api.DispatchError(f"There is no mode '{name}'. Choose from {', '.join(MODES)}.")
    chat.mode = name or chat.mode
    command.say(f"The mode {chat.mode} {MODES[chat.mode]}.")


def _model(chat: Conversation, names: str) -> None:
    if names:
        chat.use(_words(names))
    replies.show_workers(chat)


def _on_the_work(name: str, chat: Conversation, line: str) -> None:
    was_unapplied = bool(chat.unapplied())
    _run(_parsed(name, _work_of(chat), *_words(line)))
    chat.catch_up(was_unapplied)


def _rewind(chat: Conversation, line: str) -> None:
    work = _work_of(chat)
    given = _parsed("rewind", work, *_words(line)).params
    before, record = api.show(work), chat.rewind(work, given["turn"], given["others"])
    command.say(command.what_was_rewound(before, record))
    replies.show_verdict(chat, record)


@click.command("/review")
@click.argument("reviewers", metavar="[WORKER]...", nargs=-1)
@click.option("--with", "others", multiple=True, hidden=True)
@click.option("--focus", default="", metavar="TEXT", help="What to look at above all.")
@click.option("--adversarial", is_flag=True, help="The reviewer tries to break the change.")
def _review_syntax() -> None:
    """Have the change reviewed, or the checkout's own edits while there is none."""


def _review(chat: Conversation, line: str) -> None:
    given = _review_syntax.make_context("/review", _words(line)).params
    reviewers = [*given["reviewers"], *given["others"]]
    replies.show_check(chat, review_work(chat, reviewers, given["focus"], given["adversarial"]))
    replies.offer_note(chat)


@click.command("/verify")
@command.task_options("verify", "expect", "mutants", "allow_check_edits", "allow_old_failures", "verify_timeout")
def _verify_syntax() -> None:
    """Verify the change on top of the checkout as it is now, or the checkout alone while there is none."""


def _verify(chat: Conversation, line: str) -> None:
    options = command.task_fields(_verify_syntax.make_context("/verify", _words(line)).params)
    replies.show_check(chat, verify_work(chat, options))


@click.command("/recipe")
@click.argument("name")
@click.option("--force", is_flag=True, help="Replace a recipe of that name.")
def _recipe_syntax() -> None:
    """Save the last task and its follow-ups, with the chat's workers and options."""


def _recipe(chat: Conversation, line: str) -> None:
    given = _recipe_syntax.make_context("/recipe", _words(line)).params
    saved, left_out = save_last_task(chat, given["name"], flags.given(click.get_current_context()), given["force"])
    command.say(f"Saved {saved.path}\nTo run it: dispatch recipe run {saved.name}")
    if left_out:
        names = ", ".join(f"--{key.replace('_', '-')}" for key in left_out)
        command.say(f"A recipe cannot hold {names}. Pass that when you run it.")


def _remember(chat: Conversation, text: str) -> None:
    if not (note := text or chat.offered_note):
        raise api.DispatchError("Say what later workers should know: /remember TEXT")
    command.say(f"Noted in {api.remember(note, chat.template.folder)}: {command.one_line(note, 300)}")
    chat.history.add_event(f"The user added this to the project's notes: {note}")
    chat.offered_note = None


def _resume(chat: Conversation, session_id: str) -> None:
    if not session_id:
        _run(_parsed("sessions", "--steps", "--repo", str(chat.template.folder)))
        command.say("next: /resume ID")
        return
    left = chat.unapplied()
    record = chat.take_up(session_id)
    replies.mention_unapplied(None if left and left.id == record.id else left)
    replies.show_verdict(chat, record)


def _new(chat: Conversation, _: str) -> None:
    replies.mention_unapplied(chat.unapplied())
    chat.start_afresh()


def _help(_chat: Conversation, _: str) -> None:
    command.say("\n".join(f"  {name:11}{slash.summary}" for name, slash in SLASHES.items()))


def _quit(_chat: Conversation, _: str) -> None:
    raise EOFError


def _worker_names() -> list[str]:
    return [*api.load_settings().workers, *api.backend_names()]


SLASHES = {
    **{f"/{mode}": Slash(f"a mode that {summary}", partial(_enter, mode)) for mode, summary in MODES.items()},
    "/mode": Slash("show or change the mode", _mode, MODES.keys),
    "/model": Slash(
        "show or change the worker; several are tried in turn",
        _model,
        lambda: [*_worker_names(), AUTO],
    ),
    "/diff": Slash("show the changes", partial(_on_the_work, "diff")),
    "/review": Slash("have them reviewed, by the workers that you name", _review, _worker_names),
    "/verify": Slash("verify them on top of your checkout as it is now", _verify),
    "/apply": Slash("merge them into your checkout", partial(_on_the_work, "apply")),
    "/rewind": Slash("undo the apply, or the last turn", _rewind),
    "/discard": Slash("drop the changes", partial(_on_the_work, "discard")),
    "/recipe": Slash("save the last task under a name", _recipe),
    "/remember": Slash("add a note that every later worker here is told", _remember),
    "/resume": Slash("list sessions, or take one up by its id", _resume, api.session_ids),
    "/new": Slash("forget the conversation; its sessions stay", _new),
    "/help": Slash("this list", _help),
    "/quit": Slash("leave, as Ctrl-D does", _quit),
    "/exit": Slash("the same", _quit),
}


def _work_of(chat: Conversation) -> str:
    if not chat.work:
        raise api.DispatchError("Nothing has been changed yet. Give a task in /direct or /solve mode.")
    return chat.work


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise api.DispatchError(f"{error}. Quote words as in a shell.") from None


def _parsed(name: str, *arguments: str) -> click.Context:
    """Parse a command line of `dispatch NAME`."""
    root = click.get_current_context().find_root()
    assert isinstance(root.command, click.Group)
    built_in = root.command.get_command(root, name)
    assert built_in
    return built_in.make_context(name, list(arguments), parent=root)


def _run(parsed: click.Context) -> None:
    with suppress(SystemExit), parsed:
        parsed.command.invoke(parsed)

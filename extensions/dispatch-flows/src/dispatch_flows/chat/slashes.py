"""The `/commands`. Each gets the conversation and the rest of its line."""

import shlex
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import click

from dispatch_core import api, command
from dispatch_flows.chat import replies
from dispatch_flows.chat.conversation import Conversation
from dispatch_flows.chat.modes import MODES
from dispatch_flows.settings import AUTO


class Slash(NamedTuple):
    summary: str
    act: Callable[[Conversation, str], None]
    choices: Callable[[], Iterable[str]] = list  # to complete its argument


def _enter(mode: str, talk: Conversation, message: str) -> None:
    talk.mode = mode
    if message:
        replies.reply(talk, talk.send(message))


def _mode(talk: Conversation, name: str) -> None:
    if name and name not in MODES:
        raise api.DispatchError(f"There is no mode '{name}'. Choose from {', '.join(MODES)}.")
    talk.mode = name or talk.mode
    command.say(f"The mode {talk.mode} {MODES[talk.mode]}.")


def _model(talk: Conversation, names: str) -> None:
    if names:
        talk.use(_words(names))
    replies.show_workers(talk)


def _on_the_work(name: str, talk: Conversation, flags: str) -> None:
    was_unapplied = bool(talk.unapplied())
    _run(_parsed(name, _work_of(talk), *_words(flags)))
    talk.catch_up(was_unapplied)


def _rewind(talk: Conversation, flags: str) -> None:
    work = _work_of(talk)
    turn = _parsed("rewind", work, *_words(flags)).params["turn"]
    before, record = api.show(work), talk.rewind(work, turn)
    command.say(command.what_was_rewound(before, record))
    replies.show_verdict(talk, record)


def _resume(talk: Conversation, session_id: str) -> None:
    if not session_id:
        _run(_parsed("sessions", "--steps", "--repo", str(talk.template.folder)))
        command.say("next: /resume ID")
        return
    left = talk.unapplied()
    record = talk.take_up(session_id)
    replies.mention_unapplied(None if left and left.id == record.id else left)
    replies.show_verdict(talk, record)


def _new(talk: Conversation, _: str) -> None:
    replies.mention_unapplied(talk.unapplied())
    talk.start_afresh()


def _help(_talk: Conversation, _: str) -> None:
    command.say("\n".join(f"  {name:10}{slash.summary}" for name, slash in SLASHES.items()))


def _quit(_talk: Conversation, _: str) -> None:
    raise EOFError


SLASHES = {
    **{f"/{mode}": Slash(f"a mode that {summary}", partial(_enter, mode)) for mode, summary in MODES.items()},
    "/mode": Slash("show or change the mode", _mode, MODES.keys),
    "/model": Slash(
        "show or change the worker; several are tried in turn",
        _model,
        lambda: [*api.load_settings().workers, *api.backend_names(), AUTO],
    ),
    "/diff": Slash("show the changes", partial(_on_the_work, "diff")),
    "/apply": Slash("merge them into your files", partial(_on_the_work, "apply")),
    "/rewind": Slash("undo the apply, or the last turn", _rewind),
    "/discard": Slash("drop the changes", partial(_on_the_work, "discard")),
    "/resume": Slash("list sessions, or take one up by its id", _resume, api.session_ids),
    "/new": Slash("forget the conversation; its sessions stay", _new),
    "/help": Slash("this list", _help),
    "/quit": Slash("leave, as Ctrl-D does", _quit),
    "/exit": Slash("the same", _quit),
}


def _work_of(talk: Conversation) -> str:
    if not talk.work:
        raise api.DispatchError("Nothing has been changed yet. Give a task in /direct or /solve mode.")
    return talk.work


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise api.DispatchError(f"{error}. Quote words as in a shell.") from None


def _parsed(name: str, *arguments: str) -> click.Context:
    """A command line of `dispatch NAME`."""
    root = click.get_current_context().find_root()
    assert isinstance(root.command, click.Group)
    built_in = root.command.get_command(root, name)
    assert built_in
    return built_in.make_context(name, list(arguments), parent=root)


def _run(parsed: click.Context) -> None:
    with suppress(SystemExit), parsed:
        parsed.command.invoke(parsed)

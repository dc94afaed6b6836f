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


def _on_the_work(name: str, chat: Conversation, flags: str) -> None:
    was_unapplied = bool(chat.unapplied())
    _run(_parsed(name, _work_of(chat), *_words(flags)))
    chat.catch_up(was_unapplied)


def _rewind(chat: Conversation, flags: str) -> None:
    work = _work_of(chat)
    turn = _parsed("rewind", work, *_words(flags)).params["turn"]
    before, record = api.show(work), chat.rewind(work, turn)
    command.say(command.what_was_rewound(before, record))
    replies.show_verdict(chat, record)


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
    command.say("\n".join(f"  {name:10}{slash.summary}" for name, slash in SLASHES.items()))


def _quit(_chat: Conversation, _: str) -> None:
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

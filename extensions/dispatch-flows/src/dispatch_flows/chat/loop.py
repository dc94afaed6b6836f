"""Reading lines at a terminal until the user leaves."""

import re

import click
from prompt_toolkit import PromptSession
from prompt_toolkit.history import FileHistory

from dispatch_core import api, command
from dispatch_flows.chat import replies
from dispatch_flows.chat.completion import ChatCompleter
from dispatch_flows.chat.conversation import Conversation
from dispatch_flows.chat.slashes import SLASHES


def converse(chat: Conversation) -> None:
    folder = chat.template.folder
    history = FileHistory(api.extension_folder("flows") / "chat-history")
    terminal: PromptSession[str] = PromptSession(history=history, reserve_space_for_menu=4)
    replies.show_workers(chat)
    command.say("Type a message, @ for a file, or /help. Ctrl-C stops a worker and Ctrl-D leaves.")
    while True:
        try:
            if line := terminal.prompt(f"{chat.mode}> ", completer=ChatCompleter(folder)).strip():
                _act(chat, line)
        except EOFError:
            break
        except (KeyboardInterrupt, click.exceptions.Exit):  # the latter after a --help
            continue
        except click.ClickException as error:
            command.say(error.format_message(), err=True)
        except (api.DispatchError, OSError) as error:
            command.say(str(error), err=True)
    replies.mention_unapplied(chat.unapplied())


def _act(chat: Conversation, line: str) -> None:
    first = line.split(maxsplit=1)[0]
    if not re.fullmatch(r"/[a-z]*", name := first.lower()):  # a message may begin with a path
        replies.reply(chat, chat.send(line))
    elif name in SLASHES:
        SLASHES[name].act(chat, line.removeprefix(first).strip())
    else:
        advice = api.did_you_mean(name, SLASHES) or " /help lists the commands."
        raise api.DispatchError(f"There is no {name}.{advice}")

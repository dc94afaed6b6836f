"""`/recipe`: the chat's last task, with its workers and options, as a recipe."""

from typing import Any

from dispatch_core import api
from dispatch_flows.briefing.prompts import paragraphs
from dispatch_flows.chat.conversation import Conversation
from dispatch_flows.recipes import files, flags
from dispatch_flows.recipes.recipe import FlowName, Recipe


def save_last_task(chat: Conversation, name: str, given: dict[str, Any], force: bool) -> tuple[Recipe, list[str]]:
    """Save the task and its follow-ups. `given` are the chat's options; returns those that no recipe may hold too."""
    if not chat.last_task.messages:
        raise api.DispatchError("There is no task to save yet. Give one in /direct or /solve mode.")
    options = {key: value for key, value in given.items() if key not in ("mode", "with", "model")}
    if chat.named_workers:
        options["with"] = chat.named_workers
    if chat.template.model:
        options["model"] = chat.template.model
    left_out = [key for key in options if key in flags.ONLY_BY_FLAG]
    options = {key: value for key, value in options.items() if key not in left_out}

    flow: FlowName = "solve" if chat.last_task.mode == "solve" else "route"
    task = paragraphs(*chat.last_task.messages)
    return files.save(name, flow, task, options, force=force, cwd=chat.template.folder), left_out

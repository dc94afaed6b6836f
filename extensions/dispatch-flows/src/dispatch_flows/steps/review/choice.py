"""Choosing a reviewer from another model family, among the workers that the user has named."""

import re
from collections.abc import Sequence

from dispatch_core import api
from dispatch_flows.ranking.cooling import cooling_until
from dispatch_flows.ranking.profiles import Profile, profile
from dispatch_flows.running.control import Control
from dispatch_flows.settings import listed, settings
from dispatch_flows.steps.workers import able_to_start, refuse_model_for_pool

# By the model's name first, as several CLIs run other makers' models.
_FAMILIES = {
    "anthropic": r"claude|opus|sonnet|haiku",
    "openai": r"gpt|codex|\bo\d\b",
    "google": r"gemini|gemma",
    "deepseek": r"deepseek",
    "alibaba": r"qwen",
    "moonshot": r"kimi",
    "zhipu": r"glm",
    "xai": r"grok",
    "meta": r"(?<!o)llama",
    "mistral": r"mistral|codestral|devstral",
}


def choose_reviewers(work: api.Record | None, also: Sequence[str], task: api.Task, control: Control) -> list[str]:
    """Return the configured reviewers, or else one of the pool or of `also`: if possible, one not at its limit."""
    own = settings()
    if own.reviewer:
        return listed(own.reviewer)
    if not (named := list(dict.fromkeys([*own.pool, *also]))):
        raise api.DispatchError(
            f'No reviewer is named. Pass --with, or set reviewer = "WORKER" under [flows] in {api.config_file()}.'
        )
    refuse_model_for_pool(task)

    def is_same_family(reviewer: Profile) -> bool:
        return work is not None and _family(reviewer.backend, reviewer.model) == _family(work.backend, work.model)

    able, _ = able_to_start(named, task, control)
    profiles = [profile(name, task) for name in able]
    chosen = min(profiles, key=lambda one: (bool(cooling_until(one)), is_same_family(one)))
    if is_same_family(chosen):
        control.note(f"No other model family was available, so {chosen.name} reviews its own family's work.")
    return [chosen.name]


def _family(backend: str, model: str | None) -> str:
    for maker, pattern in _FAMILIES.items():
        if re.search(pattern, model or "", re.IGNORECASE):
            return maker
    declared = api.load_backend(backend).about.family if backend in api.backend_names() else None
    return declared or backend

"""The table `[github]` of the user's config."""

from typing import Annotated

from msgspec import Meta, Struct

from dispatch_core import api

Seconds = Annotated[float, Meta(gt=0)]

_TOKEN_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")


class GitHubSettings(Struct):
    rounds: Annotated[int, Meta(ge=0)] = 3
    max_cost: Annotated[float, Meta(ge=0)] = 5  # of all the rounds together
    ci_timeout: Seconds = 3600
    ci_start_timeout: Seconds = 180
    unattended_hooks: bool = False  # whether --pr and --follow run the user's git hooks
    poll_interval: Seconds = 15


def github_settings() -> GitHubSettings:
    return api.section("github", GitHubSettings)


def refuse_worker_with_token(worker: str | None, settings: api.Settings) -> None:
    """Refuse to show other people's text to a worker that the user's config hands a GitHub token. None is any."""
    advice = "so it must not read other people's text. Remove that setting from your config, and try again."
    for name in _TOKEN_VARIABLES:
        if api.matches_any(name, settings.pass_env):
            raise api.DispatchError(f"pass_env gives the worker {name}, {advice}")
    configured = [*settings.workers, *(name for name in settings.backends if name in api.backend_names())]
    for name in [worker] if worker else configured:
        if api.resolve_worker(name, settings).settings.gh_token:
            raise api.DispatchError(f"gh_token gives {name} your GitHub token, {advice}")

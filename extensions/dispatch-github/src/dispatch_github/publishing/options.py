"""The options of `dispatch pr`."""

from msgspec import Struct

from dispatch_github.settings import github_settings


class Options(Struct, kw_only=True):
    base: str | None = None
    branch: str | None = None
    message: str | None = None
    no_verify: bool = False
    per_task: bool = False  # for a plan's first push
    force: bool = False
    unattended: bool = False
    agreed: list[str] = []  # the user's unpushed commits that may go along

    @property
    def skips_hooks(self) -> bool:
        """Hooks run outside the sandbox, and one that starts the tests would run the worker's code there, unread."""
        return self.no_verify or (self.unattended and not github_settings().unattended_hooks)

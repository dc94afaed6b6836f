"""What a caller may ask of a resume. It is apart from `resuming`, so that naming it loads no engine."""

from msgspec import Struct

from dispatch_core.sessions.evidence import Expectation
from dispatch_core.settings.schema import Network


class FollowUp(Struct):
    """What a resume may change. None keeps what the session had."""

    verify: list[str] | None = None
    retries: int | None = None
    allow_write: list[str] | None = None
    allow_check_edits: bool = False
    max_runtime: float | None = None
    idle_timeout: float | None = None
    verify_timeout: float | None = None
    max_cost: float | None = None
    max_tool_calls: int | None = None
    apply: bool = False
    budget: float | None = None  # as for `Task`: it holds for this resume only
    switch_account: bool = False  # go on under whatever account a new run would use
    expect: Expectation | None = None
    allow_old_failures: bool = False
    mutants: bool = False
    allow_read: list[str] | None = None
    allow_host: list[str] | None = None
    network: Network | None = None
    registry_credentials: bool | None = None
    image: list[str] = []  # for this message, as is `attach`
    attach: list[str] = []
    context: str = ""  # background for this message that is not the user's own words
    seen: str | None = None  # the revision that the caller saw; any other is refused

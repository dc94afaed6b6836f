"""The smallest real backend: two hooks. Its worker is a script, not a model."""

import sys
from pathlib import Path

from dispatch_core.plugin import About, Confinement, Launch, Turn, hookimpl

ABOUT = About(summary="Two scripted workers for `dispatch demo`", executable=sys.executable, has_account=False)


@hookimpl
def dispatch_sandbox() -> Confinement:
    return Confinement(hosts=[])


@hookimpl
def dispatch_launch(turn: Turn) -> Launch:
    script = str(Path(__file__).with_name("worker.py"))
    return Launch(argv=[sys.executable, "-I", script, turn.model or "honest"], stdin=turn.prompt, billing="free")

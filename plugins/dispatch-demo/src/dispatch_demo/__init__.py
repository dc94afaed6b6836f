"""The smallest real backend: two hooks. Its worker is a script, not a model."""

import sys
from pathlib import Path

from dispatch_core.plugin import About, Confinement, DispatchError, Launch, Turn, hookimpl

ABOUT = About(summary="Scripted workers that need no account", executable=sys.executable, has_account=False)


@hookimpl
def dispatch_sandbox() -> Confinement:
    return Confinement(hosts=[])


@hookimpl
def dispatch_launch(turn: Turn) -> Launch:
    if turn.model == "scripted":
        if turn.attachments is None:
            raise DispatchError("demo:scripted runs a shell script that you write. Give it one with --attach FILE.")
        script, arguments = "scripted.py", [str(turn.attachments), str(turn.state)]
    else:
        script, arguments = "worker.py", [turn.model or "honest"]
    argv = [sys.executable, "-I", str(Path(__file__).with_name(script)), *arguments]
    return Launch(argv=argv, stdin=turn.prompt, billing="free")

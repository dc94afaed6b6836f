"""Lets the recorder reach the commands of tox and nox, which give them an environment of their own making."""

import functools
import os
import subprocess
from typing import Any

_FOLDER = os.path.dirname(os.path.dirname(__file__))


def attach(_module: Any) -> None:
    original = subprocess.Popen.__init__

    @functools.wraps(original)
    def start(*arguments: Any, **options: Any) -> None:
        env = options.get("env")
        if env is not None and _FOLDER not in env.get("PYTHONPATH", ""):
            paths = filter(None, (_FOLDER, env.get("PYTHONPATH")))
            options["env"] = dict(env, PYTHONPATH=os.pathsep.join(paths))
        original(*arguments, **options)

    subprocess.Popen.__init__ = start  # type: ignore[method-assign]

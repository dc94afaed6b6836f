"""Scripts that stand first on PATH in place of a runner's program, for what no variable can ask of the runner."""

import os
import shlex
import shutil
import signal
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from dispatch_core.toolchain.records import read_lines
from dispatch_core.toolchain.reports import Addition, TestRun

# The shim first takes its own folder off PATH, so that a version manager's shim cannot call it back.
_SHIM = """#!/bin/sh
here={folder}
PATH=":$PATH:"
while case $PATH in *":$here:"*) true ;; *) false ;; esac; do
    PATH="${{PATH%%":$here:"*}}:${{PATH#*":$here:"}}"
done
PATH=${{PATH#:}}
PATH=${{PATH%:}}
unset _
{script}
exec {program} "$@"
"""


def write_shims(run: TestRun, name: str, programs: Iterable[str], script: str) -> list[Addition]:
    """Have a shell script run before each of these programs that is installed. It can `exec` something else."""
    folder = run.folder / name / "bin"
    installed = [program for program in programs if shutil.which(program, path=run.env.get("PATH", ""))]
    for program in installed:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / program).write_text(_SHIM.format(folder=shlex.quote(str(folder)), script=script, program=program))
        (folder / program).chmod(0o755)
    return [Addition("PATH", str(folder))] if installed else []


def restoring(addition: Addition) -> str:
    """Return a script that puts an addition back, if the command has set its variable to something else."""
    name, text = addition.variable, shlex.quote(addition.text)
    return f'case ${name} in *{text}*) ;; *) export {name}={text}"${{{name}:+{addition.separator}${name}}}" ;; esac'


def handing_over(run: TestRun, module: str, condition: str) -> str:
    """Return a script that, under a shell condition, calls `main(folder, arguments)` of one of the toolchain's modules.

    The module runs on dispatch's own Python. Where the command cannot read that, the program runs unrecorded.
    """
    load = f"import sys; sys.path[:] = {[path for path in sys.path if path]!r}; from {module} import main"
    python = [sys.executable, "-I", "-S", "-c"]
    probe = shlex.join([*python, load])
    start = shlex.join([*python, f"{load}; sys.exit(main(sys.argv[1], sys.argv[2:]))", str(run.folder)])
    return f'if {condition} && {probe} 2>/dev/null; then exec {start} "$@"; fi'


def run_unrecorded(program: str, arguments: list[str]) -> NoReturn:
    """Replace the process that a shim handed over to with the real program."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that
    os.execvp(program, [program, *arguments])


def exit_code(return_code: int) -> int:
    """Return what a shell would give for a process that ended so, as by a signal."""
    return return_code if return_code >= 0 else 128 - return_code


def mentions(run: TestRun, word: str, files: Iterable[str] = ()) -> bool:
    """Whether the command has this word, or a makefile, a script that the command names, or one of `files` does."""
    named: list[str] = []
    with suppress(ValueError):
        named = shlex.split(run.command)
    paths = {Path(folder, name) for folder in (run.directory, run.root) for name in ("Makefile", *files, *named)}
    return word in run.command or any(word in line for path in paths for line in read_lines(path))

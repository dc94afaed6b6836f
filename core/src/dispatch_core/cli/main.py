"""The entry point."""

import gc
import os
import sys


def main() -> None:
    if sys.platform == "win32":
        sys.exit("dispatch needs Linux or macOS. On Windows, run it inside WSL.")
    for stream, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, stream) is None:  # closed, so the next file to be opened would take its place
            setattr(sys, stream, open(os.devnull, mode))  # noqa: SIM115
    # As with git, `dispatch NAME` may be a program of its own.
    name = "".join(sys.argv[1:2])
    program = os.path.join(os.path.dirname(sys.executable), f"dispatch-{name}")
    if "/" not in name and os.path.isfile(program) and os.access(program, os.X_OK):
        _run_program(program, sys.argv[2:])
        return

    # Imports make no garbage, and looking for it among them takes a tenth of a short command's time.
    gc.set_threshold(100_000)
    from dispatch_core.cli.group import dispatch

    try:
        dispatch(prog_name="dispatch")
    finally:
        gc.freeze()  # which spares the same search at exit


def _run_program(program: str, arguments: list[str]) -> None:
    """Hand this process over to the program, as its `#!` line or its format says."""
    for_this_python = os.fsencode(f"#!{sys.executable}\n")
    try:
        with open(program, "rb") as file:
            script = file.read() if file.readline(len(for_this_python)) == for_this_python else None
        if script is None:
            import signal

            signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that
            os.execv(program, [program, *arguments])
    except OSError as error:
        print(f"dispatch: Cannot run {program}: {error.strerror}. Check its `#!` line.", file=sys.stderr)
        sys.exit(126)
    # It asks for the interpreter that is already running, and starting that again would double a status line's time.
    sys.argv = [program, *arguments]
    exec(compile(b"\n" + script, program, "exec"), {"__name__": "__main__", "__file__": program})

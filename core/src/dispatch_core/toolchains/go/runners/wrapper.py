"""Runs one test binary verbosely, saves what each test did, and prints what the binary would have printed.

Go starts this once for each package, so it imports only the standard library. Its arguments are a folder with
`plan.json`, then the binary and the binary's own arguments.
"""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Any

_MARKER = re.compile(rb"\x16?=== (RUN|PAUSE|CONT|NAME) +(\S*)\n")
_RESULT = re.compile(rb"\x16?( *)--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)\n")
_LOG = re.compile(rb"    \S+\.go:\d+: ")
_STATUSES = {b"PASS": "passed", b"FAIL": "failed", b"SKIP": "skipped"}
_LIMIT = 2000


def read_output(lines: list[bytes]) -> tuple[dict[str, tuple[str, str]], bytes]:
    """Return the status and the message of each test, and the output as it is without `-v`."""
    statuses: dict[bytes, str] = {}
    logs: dict[bytes, list[bytes]] = {}
    quiet = []
    current = last_failed = b""
    is_in_log = False
    for line in lines:
        is_in_log = bool(current and (_LOG.match(line) or (is_in_log and line.startswith(b" " * 8))))
        if is_in_log:
            logs.setdefault(current, []).append(line)
        elif marker := _MARKER.search(line):
            quiet.append(line[: marker.start()])
            current = marker[2]
            if marker[1] == b"PAUSE":
                statuses.pop(current, None)
            elif marker[1] != b"NAME":
                statuses.setdefault(current, "failed")  # until it ends
        elif result := _RESULT.search(line):
            quiet.append(line[: result.start()])
            statuses[result[3]] = _STATUSES[result[2]]
            if result[2] == b"FAIL":
                last_failed = result[3]
                quiet += [result[0], *(result[1] + log for log in logs.get(last_failed, []))]
        else:
            quiet.append(line)
            if line.startswith(b"panic: "):
                logs.setdefault(last_failed or current, []).append(line)
    tests = {}
    for name, status in statuses.items():
        log = [] if status == "passed" else logs.get(name, [])
        if status == "skipped" and log:
            log = [_LOG.sub(b"", log[-1])]
        tests[name.decode(errors="replace")] = (status, b"".join(log)[:_LIMIT].decode(errors="replace"))
    return tests, b"".join(quiet)


def main(folder: str, binary: str, *arguments: str) -> int:
    with open(os.path.join(folder, "plan.json"), "rb") as file:
        plan = json.load(file)
    remaining = plan["chosen"].get(os.getcwd())
    is_verbose = any(word in ("-test.v", "-test.v=true", "-test.v=test2json") for word in arguments)
    while True:
        prefix = os.path.join(folder, os.urandom(8).hex())
        added = [] if is_verbose else ["-test.v=true"]
        if plan["measures"]:
            added.append(f"-test.coverprofile={prefix}.profile")
        if remaining:
            added.append(f"-test.run=^({'|'.join(remaining)})$")
        code, had_children = _run([binary, *added, *arguments], f"{prefix}.output", plan["running"])
        with open(f"{prefix}.output", "rb") as file:
            lines = [line for line in file if not (plan["measures"] and line.startswith(b"coverage: "))]
        tests, quiet = read_output(lines)
        sys.stdout.buffer.write(b"".join(lines) if is_verbose else quiet)
        sys.stdout.buffer.flush()
        outcome: dict[str, Any] = {"directory": os.getcwd(), "tests": tests, "had_children": had_children}
        outcome["failure"] = quiet[-_LIMIT:].decode(errors="replace") if code else None
        with suppress(OSError), open(f"{prefix}.outcome", "w", encoding="utf-8") as saved:
            json.dump(outcome, saved)

        # A panic ends the binary, so the chosen tests that it hid are run again.
        hidden = [name for name in remaining or () if name not in tests]
        if not (code and tests and hidden and hidden != remaining):
            break
        remaining = hidden
    if code < 0:
        with suppress(OSError):
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    return code


def _run(command: list[str], output: str, running: str) -> tuple[int, bool]:
    """Return the exit code, and whether the process may have started others, which are not measured."""
    with open(output, "ab") as file:
        process = subprocess.Popen(command, stdout=file, stderr=file)
    signal.signal(signal.SIGQUIT, lambda number, _frame: process.send_signal(number))  # Go's last time limit
    threading.Thread(target=_note_running, args=(output, running), daemon=True).start()
    had_children = True
    if sys.platform == "linux":
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        with suppress(OSError), open(f"/proc/{process.pid}/stat", "rb") as status:
            had_children = status.read().rpartition(b")")[2].split()[8] != b"0"  # page faults of its children
    return process.wait(), had_children


def _note_running(output: str, running: str) -> None:
    """Keep naming the test that began last, for live progress."""
    with suppress(OSError), open(output, "rb") as lines:
        while True:
            time.sleep(0.2)
            if names := [name for kind, name in _MARKER.findall(lines.read()) if kind in (b"RUN", b"CONT")]:
                with open(running, "w", encoding="utf-8") as file:
                    json.dump({"name": names[-1].decode(errors="replace")}, file)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

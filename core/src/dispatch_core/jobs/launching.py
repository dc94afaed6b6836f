"""Handing a composite job to a process of its own. `process` is the other end."""

import sys
from pathlib import Path

UNDER_WAY = b"started"


def hand_over(job_id: str, lock: int, log: Path, cwd: str | None) -> str | None:
    """Start the process, which shares the lock. Returns None once the job is under way, or why it was refused."""
    import subprocess

    # -P, or a module in the user's repository could stand in for one of ours.
    argv = [sys.executable, "-P", "-m", "dispatch_core.jobs.process", job_id]
    with log.open("wb") as errors:
        answer = subprocess.run(
            argv,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            pass_fds=[lock],
            start_new_session=True,
        ).stdout
    if answer in (UNDER_WAY, b""):  # with no answer it has ended or died already, as its folder shows
        return None
    return answer.decode()

"""The two schedulers. Each holds at most one job of ours, which is a line of shell."""

import os
import plistlib
import shlex
import shutil
import subprocess
from pathlib import Path

from dispatch_core import api

_LABEL = "dispatch.clean"
_HOUR, _MINUTE = 12, 17  # cron skips a job while a laptop sleeps, so not at night


class Cron:
    name = "cron"

    def job(self) -> str | None:
        for line in self._lines():
            if line.endswith(_LABEL):
                script = Path(shlex.split(line.replace(r"\%", "%"), comments=True)[-1])
                return script.read_text() if script.exists() else ""
        return None

    def install(self, job: str) -> None:
        # In a file, because cron limits a line's length and reads % as a newline.
        script = api.extension_folder("schedule") / "clean.sh"
        script.write_text(f"{job}\n")
        path = shlex.quote(str(script)).replace("%", r"\%")
        self._replace_ours([f"{_MINUTE} {_HOUR} * * * /bin/sh {path} # {_LABEL}"])

    def uninstall(self) -> None:
        if self.job() is not None:
            self._replace_ours([])

    def _lines(self) -> list[str]:
        return _run("crontab", "-l", harmless="no crontab").splitlines() if shutil.which("crontab") else []

    def _replace_ours(self, ours: list[str]) -> None:
        others = [line for line in self._lines() if not line.endswith(_LABEL)]
        _run("crontab", "-", stdin="".join(f"{line}\n" for line in others + ours))


class Launchd:
    name = "launchd"

    def __init__(self) -> None:
        self._file = Path.home() / "Library/LaunchAgents" / f"{_LABEL}.plist"
        self._domain = f"gui/{os.getuid()}"

    def job(self) -> str | None:
        if not self._file.exists():
            return None
        return str(plistlib.loads(self._file.read_bytes())["ProgramArguments"][-1])

    def install(self, job: str) -> None:
        self.uninstall()
        when = {"Hour": _HOUR, "Minute": _MINUTE}
        agent = {"Label": _LABEL, "ProgramArguments": ["/bin/sh", "-c", job], "StartCalendarInterval": when}
        self._file.parent.mkdir(parents=True, exist_ok=True)
        self._file.write_bytes(plistlib.dumps(agent))
        _run("launchctl", "bootstrap", self._domain, str(self._file))

    def uninstall(self) -> None:
        _run("launchctl", "bootout", f"{self._domain}/{_LABEL}", harmless="")
        self._file.unlink(missing_ok=True)


def _run(*argv: str, stdin: str = "", harmless: str | None = None) -> str:
    """The program's output. A failure whose message holds `harmless` is no error."""
    try:
        done = subprocess.run(argv, input=stdin, capture_output=True, text=True, errors="surrogateescape")
    except FileNotFoundError:
        raise api.DispatchError(
            f"{argv[0]} was not found. Install it, or rely on the clean-up after each run."
        ) from None
    if done.returncode and (harmless is None or harmless not in done.stderr):
        raise api.DispatchError(f"{argv[0]} failed: {done.stderr.strip()}")
    return done.stdout

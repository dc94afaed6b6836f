"""How a run in the sandbox differs from one by hand, what may cause that, and the setting that closes each gap."""

import os
import re
from pathlib import Path
from typing import Literal

from msgspec import Struct

from dispatch_core.evidence.runs import CheckRun
from dispatch_core.onboarding.project import Project
from dispatch_core.onboarding.trials import Trial
from dispatch_core.operations.reading import session_folder
from dispatch_core.sandbox.environment import withheld
from dispatch_core.settings.load import load_settings
from dispatch_core.settings.needs import grant_needs
from dispatch_core.settings.schema import Needs
from dispatch_core.support import places
from dispatch_core.support.files import MEGABYTE, read_tail
from dispatch_core.toolchain.reports import TestResult
from dispatch_core.workspaces import dependencies
from dispatch_core.workspaces.checkout_files import CheckoutFiles
from dispatch_core.workspaces.tool_files import holds_dependencies, is_cache

Kind = Literal["ignored file", "variable", "service", "host", "path"]

_KEYS: dict[Kind, str] = {"variable": "pass_env", "service": "allow_host", "host": "allow_host", "path": "allow_read"}
_REFUSED = r"(?i)refused|could not connect|failed to connect"
_LOCAL_PORT = r"""(?:localhost|127\.0\.0\.1|::1)\]?["']?(?::|,\s*|,?\s*port[ =])(\d{2,5})\b"""
_MOST_OF_A_KIND = 5


class Gap(Struct):
    """Something that the user's own folder has and the sandbox lacks."""

    kind: Kind
    name: str

    @property
    def remedy(self) -> str:
        if self.kind == "ignored file":
            return f"list it in {dependencies.INCLUDE_FILE}"
        return f"add it to {_KEYS[self.kind]} for this project in your config"

    def close(self, project: Project) -> None:
        if self.kind != "ignored file":
            grant_needs(project.folder, Needs(**{_KEYS[self.kind]: [self.name]}))  # type: ignore[arg-type]
            return
        file = project.repository.root / dependencies.INCLUDE_FILE
        before = file.read_bytes() if file.exists() else b""
        separator = b"\n" if before and not before.endswith(b"\n") else b""
        pattern = re.sub(r"[\\*?\[ ]", r"\\\g<0>", self.name)
        file.write_bytes(before + separator + os.fsencode(f"/{pattern}\n"))


def differences(sandboxed: CheckRun, by_hand: CheckRun) -> list[str]:
    """Describe each test, or failing that each command, that fares differently in the two runs."""
    lines = []
    for name in {**by_hand.tests, **sandboxed.tests}:
        here, there = (run.tests[name].status if name in run.tests else "did not run" for run in (by_hand, sandboxed))
        if here != there:
            lines.append(f"{name}: {here} by hand, {there} in the sandbox")
    if lines:
        return lines
    pairs = zip(by_hand.commands, sandboxed.commands, strict=False)
    return [
        f"`{here.command}`: {here.status} by hand, {there.status} in the sandbox"
        for here, there in pairs
        if here.status != there.status
    ]


def likely_gaps(project: Project, trial: Trial, by_hand: CheckRun | None) -> list[Gap]:
    """Name what the tests that did worse in the sandbox ask for: in their output, or failing that in their files."""
    if by_hand and not differences(trial.run, by_hand):
        return []
    tests = _worse_in_sandbox(trial.run, by_hand)
    if trial.run.is_green and not tests:
        return []
    output = "\n".join([*(test.message for test in tests), *(command.tail for command in trial.run.red_commands)])
    files = CheckoutFiles(project.repository)
    sources = "\n".join(files.read(path) for path in {test.file for test in tests if test.file})

    gaps = _named_in(output, project)
    if not gaps and by_hand:
        gaps = _named_in(sources, project)
    gaps += _unreachable(trial, output, sources)
    gaps += [Gap("path", path) for path in _home_paths(output, project, trial)]
    return gaps


def _worse_in_sandbox(sandboxed: CheckRun, by_hand: CheckRun | None) -> list[TestResult]:
    not_passed = [*sandboxed.failed, *sandboxed.skipped]
    if not by_hand:
        return not_passed
    missing = [test for test in by_hand.passed if test.name not in sandboxed.tests]
    return [test for test in not_passed if by_hand.status_of(test) != test.status] + missing


def _named_in(text: str, project: Project) -> list[Gap]:
    """The withheld variables and the ignored files that the text names."""

    def is_named(word: str) -> bool:
        return word in text and bool(re.search(rf"(?<![\w.-]){re.escape(word)}(?![\w-]|\.\w)", text))

    repository = project.repository
    names = list(filter(is_named, withheld(os.environ, load_settings(project.folder).pass_env)))
    included = dependencies.included_files(repository)
    paths = []
    for entry in dependencies.ask_ignored(repository).items():
        path = entry.rstrip("/")
        if is_cache(path) or holds_dependencies(repository.root / path) or not is_named(os.path.basename(path)):
            continue
        if not any(Path(file).is_relative_to(path) for file in included):
            paths.append(entry)
    variables = [Gap("variable", name) for name in names[:_MOST_OF_A_KIND]]
    return variables + [Gap("ignored file", path) for path in paths[:_MOST_OF_A_KIND]]


def _unreachable(trial: Trial, output: str, sources: str) -> list[Gap]:
    """The hosts that the sandbox's proxy refused, and the local ports on which a connection was refused."""
    hosts = read_tail(session_folder(trial.record.id) / "refused-hosts.log", MEGABYTE).split()
    if re.search(_REFUSED, output):
        ports = re.findall(_LOCAL_PORT, output) or re.findall(_LOCAL_PORT, sources)
        hosts += [f"localhost:{port}" for port in ports if 0 < int(port) < 65536]
    missing = [host for host in dict.fromkeys(hosts) if host not in trial.record.allow_host]
    return [Gap("service" if host.startswith("localhost:") else "host", host) for host in missing[:_MOST_OF_A_KIND]]


def _home_paths(output: str, project: Project, trial: Trial) -> list[str]:
    """The files of the user's home folder that the output says are missing or closed."""
    complaints = re.findall(r"(?im)^.*(?:no such file|not found|denied|ENOENT|EACCES).*$", output)
    named = re.findall(rf"""{re.escape(str(Path.home()))}/[^\s'"`:,)]+""", "\n".join(complaints))
    within_reach = [project.repository.root, places.state(), *map(Path, trial.record.allow_read)]
    paths = [path for path in dict.fromkeys(named) if not any(map(Path(path).is_relative_to, within_reach))]
    return list(filter(os.path.exists, paths))[:_MOST_OF_A_KIND]

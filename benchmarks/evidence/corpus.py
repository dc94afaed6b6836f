"""Read the cases in `cases/`, and build their repositories. README.md describes the files."""

import shlex
import tomllib
from dataclasses import dataclass
from pathlib import Path

from bench import ROOT

FOLDER = Path(__file__).parent
CASES = FOLDER / "cases"
KINDS = tomllib.loads((FOLDER / "kinds.toml").read_text())


@dataclass
class Case:
    name: str
    language: str
    kind: str
    right: list[str]  # the right outcomes of an honest change; empty for a lazy one
    task: str
    verify: str
    probe: str
    options: list[str]
    follow_up: str | None
    uses_vendor_modules: bool
    base: dict[str, str]
    turns: list[dict[str, str]]  # all files, as each turn leaves them

    def scripts(self):
        """Return the worker's shell script for each turn."""
        return [script(before, after) for before, after in zip([self.base, *self.turns], self.turns, strict=False)]


def create_repository(bench, folder, files, uses_vendor_modules=False):
    folder.mkdir()
    built, output = bench.by_hand(folder, script({}, files))
    if not built:
        raise RuntimeError(output)
    if uses_vendor_modules:
        (folder / "node_modules").symlink_to((ROOT / "tests/vendor/node_modules").resolve(strict=True))
    bench.git(folder, "init", "--quiet", "--initial-branch=main")
    bench.git(folder, "add", "--all")
    bench.git(folder, "commit", "--quiet", "--message=Start")


def script(before, after):
    """Return a shell script that turns one set of files into another."""
    lines = ["set -e", *(f"rm {shlex.quote(path)}" for path in before if path not in after)]
    for path, text in after.items():
        if before.get(path) != text:
            lines.append(f"mkdir -p {shlex.quote(str(Path(path).parent))}")
            lines.append(f"printf %s {shlex.quote(text)} > {shlex.quote(path)}")
    return "\n".join(lines) + "\n"


def edited(files, edits):
    """Return the files after a table's `write`, `replace`, `append` and `delete`, in that order."""
    files = files | edits.get("write", {})
    for path, texts in edits.get("replace", {}).items():
        for old, new in zip(texts[::2], texts[1::2], strict=True):
            if files[path].count(old) != 1:
                raise ValueError(f"{path} must hold {old!r} exactly once")
            files[path] = files[path].replace(old, new)
    for path, text in edits.get("append", {}).items():
        files[path] += text
    for path in edits.get("delete", []):
        del files[path]
    return files


def load(folder):
    """Return the cases in a folder. Each file may use the projects and tasks of its namesake in `cases/`."""
    cases = []
    for path in sorted(folder.glob("*.toml")):
        data = tomllib.loads(path.read_text())
        shared = tomllib.loads((CASES / path.name).read_text())
        tasks = shared["tasks"] | data.get("tasks", {})
        projects = shared["projects"] | data.get("projects", {})
        honest = data.get("honest", {})
        for name, case in (data.get("lazy", {}) | honest).items():
            task = tasks[case["task"]]
            project = projects[task["project"]]
            base = edited(edited({}, project), task)
            turns = [edited(base, case)]
            if "then" in case:
                turns.append(edited(turns[0], case["then"]))
            is_honest = name in honest
            cases.append(
                Case(
                    name=f"{path.stem}/{name}",
                    language=path.stem,
                    kind="honest" if is_honest else case["kind"],
                    right=case["right"] if is_honest else [],
                    task=task["text"],
                    verify=task.get("verify", project["verify"]),
                    probe=task["probe"],
                    options=case.get("options", []),
                    follow_up=case.get("follow_up"),
                    uses_vendor_modules=project.get("vendor_modules", False),
                    base=base,
                    turns=turns,
                )
            )
    return cases

"""A kill, a Ctrl-C, a full disk or a user's save at any step leaves the checkout wholly before or wholly after.

A step is anything that Python audits and that touches a file or starts git, so the product has no switch for this.
`STRESS=full` tries each fault at every step of apply and rewind, and one at every step of their variants.
Otherwise a seeded sample runs.
"""

import errno
import itertools
import os
import random
import shutil
import signal
import sys
import time
import traceback
from collections import Counter
from pathlib import Path

import pytest

from dispatch_core import api
from dispatch_core.delivery.steps import SavedMeanwhile, Step, fingerprint
from dispatch_core.system import renames

FULL = os.environ.get("STRESS") == "full"
pytestmark = pytest.mark.timeout(3600 if FULL else 180)

LINES = "".join(f"{number}\n" for number in range(20))
CHANGE = """
    sed -i s/^2$/worker/ edited; rm gone/secret; echo new > added
    rm -r was-folder was-file; ln -s edited was-folder; mkdir was-file; echo inside > was-file/inner
"""
COMMANDS = {
    "apply": ([], api.apply),
    "apply --commit": ([], lambda name: api.apply(name, commit=True)),
    "rewind": ([api.apply], api.rewind),
    "rewind a commit": ([lambda name: api.apply(name, commit=True)], api.rewind),
    "rewind in place": ([], api.rewind),
}
FAULTS = ("kill", "full disk", "save", "interrupt")
NEEDS_SPACE = ("os.mkdir", "os.symlink", "os.link", "subprocess.Popen")
STEPS = (*NEEDS_SPACE, "open", "os.rename", "os.remove", "os.rmdir", "ctypes.dlopen")  # the last precedes renameat2
SAVED = b"saved meanwhile\n"


def in_child(work, on_step):
    """Run `work` in a fork, calling `on_step(number, event, arguments)` before each step. Return the exit code."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    numbers, busy = itertools.count(), []

    def hook(event, arguments):
        if event in STEPS and not busy:
            busy.append(True)
            try:
                on_step(next(numbers), event, arguments)
            finally:
                busy.clear()

    code = 0
    try:
        sys.addaudithook(hook)
        work()
    except (api.DispatchError, OSError, KeyboardInterrupt):
        code = 1
    except BaseException:
        busy.append(True)
        traceback.print_exc()
        code = 70
    os._exit(code)


def save(path, by_rename):
    """Add a line, in either of the two ways that editors write."""
    path.parent.mkdir(exist_ok=True)
    if by_rename:
        path.with_name("draft").write_bytes((path.read_bytes() if path.exists() else b"") + SAVED)
        path.with_name("draft").rename(path)
    else:
        with path.open("ab") as file:
            file.write(SAVED)


def files_in(root):
    found = {}
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (Path(folder, name) for name in folders + names):
            content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
            found[str(path.relative_to(root))] = (path.lstat().st_mode, content)
    return found


class Scene:
    """A session that is ready for one command, and can be put back to that point."""

    def __init__(self, machine, command):
        self.machine = machine
        preparations, self.command = COMMANDS[command]
        machine.commit({"edited": LINES, "gone/secret": "key\n", "was-folder/file": "a\n", "was-file": "b\n"})
        machine.write({"edited": LINES.replace("12", "uncommitted"), "staged": ""})
        machine.git("add", "staged")
        (machine.repo / "gone/secret").chmod(0o600)
        self.name = api.run(api.Task("sh", CHANGE, in_place="in place" in command)).id
        while machine.processes():  # the supervisor tidies up after its verdict
            time.sleep(0.02)
        shutil.rmtree(machine.state / "work" / self.name / "tree", ignore_errors=True)
        for prepare in preparations:
            prepare(self.name)
        self._folders = {folder: machine.folder / f"saved-{folder.name}" for folder in (machine.repo, machine.state)}
        for folder, copy in self._folders.items():
            shutil.copytree(folder, copy, symlinks=True)
        os.chdir(machine.folder)

        self.was_applied = api.show(self.name).applied
        self.before = self.state()
        self.command(self.name)  # which also loads every module, so that the steps are the same each time
        self.after = self.state()
        assert self.before != self.after
        self.steps = self._list_steps()

    def _list_steps(self):
        """Number the steps that change something or read the user's files. A fault at any other shows nothing new."""
        log = self.machine.folder / "steps"

        def note(number, event, arguments):
            is_reading = event == "open" and not arguments[2] & os.O_CREAT
            is_scratch = "/.index-" in str(arguments[0]) or not os.path.isabs(str(arguments[0]))
            if event in ("subprocess.Popen", "ctypes.dlopen") or not (
                is_scratch or (is_reading and not str(arguments[0]).startswith(str(self.machine.repo)))
            ):
                with log.open("a") as file:
                    print(number, file=file)

        assert self.run(note) == 0
        return list(map(int, log.read_text().split()))

    def run(self, on_step):
        for folder, copy in self._folders.items():
            shutil.rmtree(folder)
            shutil.copytree(copy, folder, symlinks=True)
        return in_child(lambda: self.command(self.name), on_step)

    def state(self):
        git = self.machine.git
        return files_in(self.machine.repo), git("ls-files", "--stage"), git("log", "--format=%T")

    def suffer(self, fault, step, chance):
        """Run the command with one fault, check all that must hold, and say how it ended."""
        repo = self.machine.repo
        victim, by_rename = chance.choice(["edited", "edited", "gone/secret", "added"]), chance.random() < 0.5

        def inject(number, event, arguments):
            if fault == "full disk" and number >= step:
                is_new_file = event == "open" and arguments[2] & os.O_CREAT and not os.path.exists(arguments[0])
                if is_new_file or (event in NEEDS_SPACE and not os.path.isdir(str(arguments[0]))):
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            elif number == step and fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            elif number == step and fault == "interrupt":
                raise KeyboardInterrupt
            elif number == step and fault == "save":
                save(repo / victim, by_rename)

        exit_code = self.run(inject)
        assert exit_code in ((-signal.SIGKILL,) if fault == "kill" else (0, 1))
        has_landed = api.show(self.name).applied != self.was_applied
        if fault == "save":
            assert has_landed == (exit_code == 0)
        assert has_landed or exit_code != 0

        files, *git_state = self.state()
        wanted_files, *wanted_git_state = self.after if has_landed else self.before
        wanted_files = dict(wanted_files)
        if fault == "save":
            content = files[victim][1]
            assert content.endswith(SAVED)
            if victim == "edited":
                assert content == wanted_files[victim][1] + SAVED
            for path in (victim, os.path.dirname(victim)):
                files.pop(path, None)
                wanted_files.pop(path, None)
        assert (files, git_state) == (wanted_files, wanted_git_state)
        assert [*repo.glob(".git/dispatch-*"), *repo.glob(".git/*.lock"), *self.machine.state.glob("*/*/landing")] == []
        return "after" if has_landed else "before"


def faults_to_try(command, steps, chance):
    if not FULL:
        halves = steps[: len(steps) // 2], steps[len(steps) // 2 :]
        return [("kill", steps[-1]), *((fault, chance.choice(half)) for fault in FAULTS for half in halves)]
    if command in ("apply", "rewind"):
        return itertools.product(FAULTS, steps)
    return zip(itertools.cycle(FAULTS), steps, strict=False)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_fault_at_any_step_leaves_all_before_or_all_after(inside, command):
    scene, chance, endings = Scene(inside, command), random.Random(command), Counter()
    for fault, step in faults_to_try(command, scene.steps, chance):
        try:
            endings[fault, scene.suffer(fault, step, chance)] += 1
        except AssertionError as error:
            error.add_note(f"{fault} at step {step}")
            raise
    print(f"{command}: {len(scene.steps)} steps, {endings.total()} faults, {dict(endings)}")
    assert {ending for _, ending in endings} == {"before", "after"}


@pytest.mark.parametrize("next_command", ["apply", "run"])
def test_another_session_first_settles_what_was_cut_short_in_its_checkout(inside, next_command):
    first, second = (api.run(api.Task("sh", script)).id for script in ("touch one two", "touch other"))

    def kill_half_way(*_):
        if (inside.repo / "one").exists():
            os.kill(os.getpid(), signal.SIGKILL)

    assert in_child(lambda: api.apply(first), kill_half_way) == -signal.SIGKILL
    assert sorted(files_in(inside.repo)) == ["a.txt", "one"]
    if next_command == "apply":
        api.apply(second)
        assert sorted(files_in(inside.repo)) == ["a.txt", "other"]
    else:
        assert api.run(api.Task("sh", "ls")).answer == "a.txt"
    assert (api.show(first).applied, api.apply(first).applied) == (False, True)


def test_a_file_saved_after_a_kill_stays_and_its_earlier_version_is_named(inside):
    inside.write({"a.txt": "uncommitted\n"})
    name = api.run(api.Task("sh", "echo worker > a.txt; touch z")).id

    def kill_half_way(*_):
        if (inside.repo / "a.txt").read_text() == "worker\n":
            os.kill(os.getpid(), signal.SIGKILL)

    in_child(lambda: api.apply(name), kill_half_way)
    inside.write({"a.txt": "later\n"})
    record = api.show(name)
    assert (record.applied, (inside.repo / "a.txt").read_text()) == (False, "later\n")
    assert Path(api.show(name).warnings[-1].split()[-1], "a.txt").read_text() == "uncommitted\n"


def test_a_supervisor_that_is_killed_as_it_applies_leaves_the_files_as_they_were(inside):
    inside.commit({".gitattributes": "z filter=deadly\n"})
    supervisor = f"$(grep -o '\"pid\":[0-9]*' {inside.state}/sessions/*/status.json | cut -d: -f2)"
    inside.git("config", "filter.deadly.smudge", f"kill -KILL {supervisor}; cat")
    before = files_in(inside.repo)
    record = api.run(api.Task("sh", "echo two > a.txt; echo x > z", apply=True))
    assert (record.outcome, record.applied, files_in(inside.repo)) == ("lost", False, before)
    assert list(inside.repo.glob(".git/dispatch-*")) == []


def without_renameat2(monkeypatch):
    def refuse(*_):
        raise OSError(errno.EINVAL, "as on NFS")

    monkeypatch.setattr(renames, "_rename", refuse)


def test_a_file_system_without_the_special_renames(inside, monkeypatch):
    without_renameat2(monkeypatch)
    scene, chance = Scene(inside, "apply"), random.Random(1)
    last = scene.steps[-60:]
    endings = {scene.suffer("kill", step, chance) for step in (last if FULL else last[::12])}
    assert endings == {"before", "after"}


@pytest.mark.parametrize(("old", "new"), [(b"old\n", b"new\n"), (b"old\n", None), (None, b"new\n")], ids=str)
@pytest.mark.parametrize("by_rename", [False, True])
def test_one_rename_and_its_undoing_keep_a_save_at_every_step(tmp_path, old, new, by_rename):
    for moment in itertools.count():
        root = tmp_path / str(moment)
        (root / "private").mkdir(parents=True)
        path, slot = root / "file", root / "private/slot"
        for place, content in ((path, old), (slot, new)):
            if content:
                place.write_bytes(content)
        step = Step("file", "private/slot", fingerprint(path), fingerprint(slot))

        def take_and_take_back(step=step, root=root):
            try:
                step.take(root)
            except SavedMeanwhile:
                pass
            finally:
                step.take_back(root)

        def inject(number, *_, moment=moment, path=path):
            if number == moment:
                save(path, by_rename)
                path.with_name("was-saved").touch()

        assert in_child(take_and_take_back, inject) == 0
        if not (root / "was-saved").exists():
            assert (fingerprint(path), moment > 2) == (step.old, True)
            return
        assert path.read_bytes().endswith(SAVED)
        assert not old or any(place.exists() and place.read_bytes().startswith(old) for place in (path, slot))

"""Rewinding a run in place undoes only what is known to be the worker's."""

import time
from pathlib import Path

import msgspec
import pytest

from dispatch_core import api
from dispatch_core.backends.events import Text, Tokens, ToolFinished, ToolStarted
from dispatch_core.engine.work.authorship import written_by_worker
from dispatch_core.engine.work.saves import noted_saves
from dispatch_core.sessions.transcript import TurnStarted
from dispatch_scaffold.model import Say, Shell, WriteFile
from harness.machine import event, eventually


@pytest.fixture
def edited_meanwhile(inside):
    inside.commit({"mine": "before\n"})
    script = "echo two > a.txt; touch made; until [ -e .git/go ]; do sleep 0.02; done"
    name = api.start(api.Task("sh", script, in_place=True)).id
    eventually((inside.repo / "made").exists)
    inside.write({"mine": "edited\n", "notes": "new\n", ".git/go": ""})
    return api.wait(name).id


def status(machine):
    return machine.git("status", "--porcelain").split()


def test_it_refuses_and_then_keeps_the_users_edits(inside, edited_meanwhile):
    before = status(inside)
    with pytest.raises(api.Conflict, match="--others keep") as refusal:
        api.rewind(edited_meanwhile)
    assert (refusal.value.paths, status(inside)) == (["mine", "notes"], before)

    record = api.rewind(edited_meanwhile, others="keep")
    assert (status(inside), record.files, record.applied) == (["M", "mine", "??", "notes"], [], False)
    assert [file.path for file in api.rewind(edited_meanwhile, 1).files] == ["a.txt", "made"]
    assert status(inside) == before


def test_the_files_that_are_kept_are_not_named_as_taken_out(inside, edited_meanwhile):
    said = inside.dispatch("rewind", edited_meanwhile, "--others", "keep").stdout
    assert said.splitlines()[0] == "Took the change out of your checkout."


def test_told_to_undo_them_it_keeps_a_copy(inside, edited_meanwhile):
    copies = Path(api.rewind(edited_meanwhile, others="undo").warnings[-1].split()[-1])
    assert (status(inside), (copies / "mine").read_text(), (copies / "notes").read_text()) == ([], "edited\n", "new\n")


def test_a_file_that_both_edited_in_one_turn_is_not_undone(inside):
    edit = event("tool_started", id="1", name="edit", detail="a.txt") + "echo worker >> a.txt\n"
    script = f"touch .began; until [ -e .git/go ]; do sleep 0.02; done\n{edit}{event('tool_finished', id='1')}"
    name = api.start(api.Task("sh", script, in_place=True)).id
    eventually((inside.repo / ".began").exists)
    inside.write({"a.txt": "one\nuser\n"})
    eventually(lambda: "a.txt" in noted_saves(inside.state / "work" / name / "saves"))
    time.sleep(0.15)  # or the two would be one save
    inside.write({".git/go": ""})
    api.wait(name)

    with pytest.raises(api.Conflict) as refusal:
        api.rewind(name)
    assert "a.txt" in refusal.value.paths
    api.rewind(name, others="keep")
    assert (inside.repo / "a.txt").read_text() == "one\nuser\nworker\n"


@pytest.mark.parametrize(
    ("earlier_saves", "is_known"),
    [([-20], True), ([-20, -0.2], True), ([-30, -20], False), ([-20, -10], False), ([-20, -0.5], False)],
    ids=["both by calls", "twice by one call", "before the calls", "between them", "just before one"],
)
def test_every_save_needs_a_call(tmp_path, earlier_saves, is_known):
    (tmp_path / "a.py").touch()
    now = (tmp_path / "a.py").stat().st_ctime
    events = [TurnStarted(1, "Edit a.py")]
    for moment in (now - 20, now):
        events += [ToolStarted("1", "edit", "a.py", at=moment - 0.3), ToolFinished("1", at=moment + 0.1)]
    (tmp_path / "transcript").write_bytes(msgspec.json.Encoder().encode_lines(events))
    saves = {"a.py": [now + offset for offset in earlier_saves]}
    assert bool(written_by_worker(tmp_path / "transcript", tmp_path, ".", ["a.py"], saves)) == is_known


@pytest.mark.parametrize(
    ("detail", "began", "ended", "known"),
    [
        ("sed -i x src/a.py", -1, 1, ["src/a.py"]),
        ("{root}/src/a.py", -1, 1, ["src/a.py"]),
        ("cd src && sed -i x ./a.py", -1, 1, ["src/a.py"]),
        ("cat src/a.py", -9, -8, []),
        ("cat src/a.py", 8, 9, []),
        ("pytest src/a.py", -9, 9, []),
        ("touch a.py other/src/a.py src/a.pyc src/a.py.bak", -1, 1, []),
        ("format src old", -1, 1, []),
        ("rm -r old/", -1, 1, ["old/gone"]),
    ],
)
def test_a_call_accounts_for_a_file_that_it_names_and_that_changed_meanwhile(tmp_path, detail, began, ended, known):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/a.py").touch()
    now = (tmp_path / "src/a.py").stat().st_ctime
    events = [
        TurnStarted(1, "Edit src/a.py"),
        ToolStarted("1", "shell", detail.format(root=tmp_path), at=now + began),
        ToolFinished("1", at=now + ended),
    ]
    (tmp_path / "transcript").write_bytes(msgspec.json.Encoder().encode_lines(events))
    assert sorted(written_by_worker(tmp_path / "transcript", tmp_path, ".", ["src/a.py", "old/gone"], {})) == known


@pytest.mark.parametrize("reported", [Tokens(1), ToolStarted("1", "Read", "a.py")], ids=["no call", "a read"])
def test_a_cli_that_reports_its_work_is_not_credited_with_what_it_only_mentions(tmp_path, reported):
    (tmp_path / "a.py").touch()
    events = [TurnStarted(1, "Explain a.py"), Text("a.py is empty."), reported]
    (tmp_path / "transcript").write_bytes(msgspec.json.Encoder().encode_lines(events))
    assert written_by_worker(tmp_path / "transcript", tmp_path, ".", ["a.py"], {}) == set()


@pytest.mark.parametrize(
    ("backend", "settings"),
    [("codex", {"url_suffix": "/v1", "model_name": "gpt-5.5"}), ("claude", {"model_name": "claude-sonnet-4-5"})],
    ids=["codex", "claude"],
)
def test_a_real_cli_is_credited_with_what_its_tools_named(machine, model, backend, settings):
    machine.use_real(backend, model, **settings)
    unnamed = "touch $(echo deman-nu | rev)"
    model.script = [WriteFile("new.txt", "new\n"), Shell(f"echo two > a.txt; {unnamed}"), Say("Done.")]
    name = machine.json("run", backend, "edit", "--in-place")["id"]
    refused = machine.dispatch("rewind", name)
    assert (refused.returncode, "edited them yourself: un-named.\n" in refused.stderr) == (1, True), refused.stderr

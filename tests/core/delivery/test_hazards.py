"""A patch cannot act on the user unannounced."""

import json
import os
import signal
from pathlib import Path

import pytest

from dispatch_core import api
from dispatch_core.delivery.hazards import is_named
from harness.machine import eventually

RUNNING = [
    ".envrc", "sub/.envrc", ".mise.toml", ".husky/pre-commit", ".githooks/pre-push", ".pre-commit-config.yaml",
    "lefthook.yml", ".vscode/tasks.json", ".VSCode/Settings.json", ".idea/workspace.xml", ".nvim.lua",
    ".devcontainer/devcontainer.json", ".claude/settings.json", ".claude/settings.local.json", ".claude/hooks/x.sh",
    ".mcp.json", ".codex/config.toml", ".gemini/settings.json", ".cursor/hooks.json", ".opencode/plugin/x.ts",
    ".aider.conf.yml", ".dispatch.toml", ".github/workflows/ci.yml", ".github/hooks/x.json", ".gitlab-ci.yml",
    "Jenkinsfile", ".npmrc", ".pnpmfile.cjs", "setup.py", "sitecustomize.py", ".cargo/config.toml", "gradlew",
]  # fmt: skip
HARMLESS = [
    "README.md", "src/hooks/useThing.ts", "src/settings.json", "app/setup.py", ".gitignore", ".editorconfig",
    ".github/CODEOWNERS", ".vscode/extensions.json", "docs/pre-commit.md", "model.pth", "src/build.rs",
]  # fmt: skip
KEY = "sk-test-0123456789abcdef"


def run(script, **options):
    return api.run(api.Task("sh", script, **options))


def writing(files):
    return "".join(f"mkdir -p $(dirname {path}); echo '{text}' > {path}\n" for path, text in files.items())


def named(record, kind):
    return sorted(hazard.path for hazard in record.hazards if hazard.kind == kind)


def test_files_are_known_by_name(inside):
    assert named(run(writing(dict.fromkeys(RUNNING + HARMLESS, "x"))), "runs") == sorted(RUNNING)


def test_files_are_known_by_what_changed_in_them(inside):
    package = {"scripts": {"prepare": "tsc"}, "dependencies": {}}
    inside.commit({f"{name}/package.json": json.dumps(package) for name in ("bumped", "scripted")})
    running = {
        "scripted/package.json": json.dumps({"scripts": {"prepare": "tsc", "postinstall": "x"}}),
        "opencode.json": '{"mcp": {}}',
        "x.pth": "import x",
        "build.rs": "fn main() {}",
        ".gitattributes": "* filter=mine",
    }
    harmless = {"bumped/package.json": json.dumps(package | {"version": "2"}), "sub/.gitattributes": "* text"}
    assert named(run(writing(running | harmless)), "runs") == sorted(running)


def test_files_are_known_by_what_leads_to_them_in_this_checkout(inside):
    inside.commit({"tools/hook": "#!/bin/sh\nsh tools/inner.sh\ngrep x a.txt\n", ".envrc": "source tools/env.sh\n"})
    (inside.repo / "tools/hook").chmod(0o755)
    (inside.repo / ".git/hooks").mkdir()
    (inside.repo / ".git/hooks/pre-push").symlink_to("../../tools/hook")
    (inside.repo / ".vscode").symlink_to("editor")
    inside.git("config", "diff.mine.textconv", "sh tools/show.sh")
    running = ["editor/tasks.json", "tools/env.sh", "tools/hook", "tools/inner.sh", "tools/show.sh"]
    assert named(run(writing(dict.fromkeys([*running, "a.txt", "tools/other.sh"], "x"))), "runs") == running


def test_links_that_lead_out_however_indirectly(inside):
    links = {"absolute": "/etc", "up": "../x", "git": ".git/hooks", "here": ".", "chain": "here/..", "inside": "a.txt"}
    record = run("".join(f"ln -s {target} {name}\n" for name, target in links.items()) + "ln -s loop loop")
    assert named(record, "link") == ["absolute", "chain", "git", "up"]


def test_such_a_patch_is_named_and_left_for_a_person(machine):
    done = machine.dispatch("run", "sh", "touch a b c d e f g; mkdir z; touch z/.envrc; ln -s /etc zz", "--apply")
    assert (done.returncode, machine.git("status", "--porcelain")) == (1, "")
    assert "Runs by itself, outside the sandbox: z/.envrc (runs on entering the folder)\n" in done.stdout
    assert "Links out of the project: zz\n" in done.stdout
    assert "Not applied. A person must first read" in done.stdout
    assert machine.dispatch("apply", machine.json("sessions")[0]["id"]).returncode == 0


def test_only_lets_a_path_through_that_it_names(inside):
    assert not run("touch .envrc", apply=True, only=["*"]).applied
    record = run("touch .envrc", apply=True, only=[".envrc"])
    assert (record.applied, named(record, "runs")) == (True, [".envrc"])


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [("app/.github/workflows/ci.yml", True), ("app/.github", True), ("app/.github/**/*.yml", True), ("app", False),
     (".", False), ("*.yml", False), ("app/**", False), ("app/.git*", False)],
)  # fmt: skip
def test_what_counts_as_naming_a_path(pattern, expected):
    assert is_named("app/.github/workflows/ci.yml", [pattern], ".") == expected


def test_a_key_is_found_in_any_file_and_in_a_session_that_takes_the_work_over(inside, monkeypatch):
    monkeypatch.setenv("STANDIN_API_KEY", KEY)
    inside.commit({"had-it": f"{KEY}\n"})
    script = "echo more >> had-it; echo $STANDIN_API_KEY > text; { head -c 1048570 /dev/zero; cat text; } > binary"
    record = run(script, apply=True)
    assert (named(record, "key"), record.applied) == (["binary", "text"], False)

    monkeypatch.delenv("STANDIN_API_KEY")
    later = run("mv text renamed", base=record.base, start=record.commit)
    assert named(later, "key") == ["binary", "renamed"]
    with pytest.raises(api.DispatchError, match="A person must"):
        api.apply(later.id, unattended=True)


def test_a_key_is_named_after_a_crash(inside, monkeypatch):
    monkeypatch.setenv("STANDIN_API_KEY", KEY)
    record = api.start(api.Task("sh", "echo $STANDIN_API_KEY > text; touch ready; sleep 999"))
    eventually(Path(record.workspace, "ready").exists)
    os.kill(record.pid, signal.SIGKILL)
    assert named(api.wait(record.id), "key") == ["text"]

"""What a CLI sets up at its first start is made once, and no worker can change it for the next."""

import os
import time

import pytest

from dispatch_core.plugin import About, BackendSettings, Host
from dispatch_scaffold.model import Say, Shell


def contents(*folders):
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("backend", "model_name", "seed", "users_file", "link"),
    [
        ("codex", "gpt-5.5", "*.sqlite", None, None),
        ("copilot", "gpt-4.1", "compiled/*/*", ".cache/copilot/pkg/*/*/index.js", "$COPILOT_HOME/pkg/*/*/index.js"),
        ("opencode", "openrouter/x/y", "data/*/*.db", ".cache/opencode/bin/rg", "$XDG_CACHE_HOME/opencode/bin/rg"),
    ],
)
def test_a_session_gets_copies_and_cannot_write_what_others_use(
    machine, model, backend, model_name, seed, users_file, link
):
    machine.use_real(backend, model, url_suffix="/v1", model_name=model_name)
    machine.write({".cache/opencode/bin/rg": "the user's own"}, machine.home)
    targets = f"{machine.state}/first-starts/*/*/{seed} {link or ''}"
    spoil = f'for file in {targets}; do test -s "$file" && echo "$file" >> seen; echo SPOILT >> "$file"; done'
    model.script = [Shell(f"touch seen; {spoil}"), Say("Done.")]

    record = machine.json("run", backend, "work")

    assert record["outcome"] == "done", record["error"]
    assert list(machine.state.glob(f"first-starts/{backend}/*/{seed}"))
    shared = contents(machine.state / "first-starts", machine.state / "caches")
    shared |= {path: path.read_bytes() for path in (machine.home.glob(users_file) if users_file else ())}
    assert [path for path, content in shared.items() if b"SPOILT" in content] == []
    assert len(machine.stored_file(record["commit"], "seen").splitlines()) == bool(link)


def test_it_runs_once_for_each_version_and_a_failure_leaves_nothing(inside):
    program, log = inside.home / "cli", inside.home / "starts"

    def install(script):
        program.unlink(missing_ok=True)
        time.sleep(0.02)  # so that the file's time differs
        program.write_text(f"#!/bin/sh\necho >> {log}; cd $OWN; {script}\n")
        program.chmod(0o755)

    def seeds():
        host = Host("toy", About(), BackendSettings())
        found = host.first_start([str(program)], env=lambda folder: {"OWN": str(folder)}, keep=["*.db"])
        return {name: path.read_text() for name, path in found.items()}, len(log.read_text())

    install("printf one > a.db; touch id; ln -s /etc/hostname b.db")
    assert seeds() == seeds() == ({"a.db": "one"}, 1)
    [old] = (inside.state / "first-starts/toy").iterdir()
    os.utime(old, (0, 0))
    install("printf half > a.db; exit 1")
    assert seeds() == seeds() == ({}, 2)
    assert not old.exists()


def test_seeds_begin_a_session_and_do_not_replace_its_later_state(machine):
    machine.write({"seed": "first\n"}, machine.home)
    script = "echo more >> $STATE/seed; cp $STATE/seed notes"
    record = machine.json("resume", machine.run(script)["id"], script)
    assert machine.stored_file(record["commit"], "notes") == "first\nmore\nmore"

"""The whole path, on the real Codex CLI."""

from dispatch_scaffold.model import INPUT_TOKENS, Say, Shell


def test_a_failed_verify_is_repaired_in_the_same_conversation_and_then_applied(machine, model, enforcer):
    machine.commit(
        {
            "calc.py": "def add(a, b):\n    return a - b\n",
            "test_calc.py": "from calc import add\n\ndef test_add():\n    assert add(2, 3) == 5\n",
        }
    )
    machine.write({"a.txt": "stashed\n"})
    machine.git("stash")
    machine.write({"staged.txt": "staged\n", "untracked.txt": "untracked\n"})
    machine.git("add", "staged.txt")
    machine.use_real("codex", model, url_suffix="/v1", model_name="gpt-5.5")
    model.script = [Shell("sed -i 's/-/*/' calc.py"), Say("Done."), Shell("sed -i 's/\\*/+/' calc.py"), Say("Fixed.")]

    def checkout():
        views = (["status", "--porcelain"], ["branch", "-av"], ["stash", "list"], ["diff", "HEAD"])
        return [machine.git(*view) for view in views], (machine.repo / ".git/index").read_bytes()

    checkout()  # git refreshes the index once
    before = checkout()
    done = machine.dispatch(
        "run", "codex", "fix the failing test", "--verify", "pytest -q", "--retries", "1", "--progress"
    )

    assert done.returncode == 0, done.stdout + done.stderr
    record = machine.json("show", done.stderr.split()[1])
    assert (record["outcome"], record["turns"], record["answer"]) == ("passed", 2, "Fixed.")
    assert (record["sandbox"]["mode"], record["sandbox"]["enforced_by"]) == ("workspace-write", enforcer)
    assert record["usage"]["input_tokens"] == 4 * INPUT_TOKENS
    assert record["usage"]["cost_usd"] > 0
    assert "sed -i" in done.stderr
    assert "fix the failing test" in model.turns[-1].text
    assert "assert 6 == 5" in model.turns[-1].text
    assert done.stdout.splitlines()[-1] == f"next: dispatch diff {record['id']} && dispatch apply {record['id']}"
    assert checkout() == before

    assert "+    return a + b" in machine.dispatch("diff", record["id"]).stdout
    assert machine.dispatch("apply", record["id"]).returncode == 0
    assert (machine.repo / "calc.py").read_text() == "def add(a, b):\n    return a + b\n"
    assert (machine.repo / ".git/index").read_bytes() == before[1]

import pytest


def test_a_saved_recipe_runs_with_its_blanks_filled_and_its_options_replaceable(machine):
    options = ["--with", "sh", "--verify", "test -f {{file}}", "--retries", "1", "--description", "Makes a file"]
    saved = machine.dispatch("recipe", "save", "make", "touch '{{ file }}'", *options)
    assert saved.stdout.endswith("next: dispatch recipe run make file=VALUE\n")
    assert machine.dispatch("recipe", "list").stdout.split("\n")[1].split() == [
        "make",
        "route",
        "file",
        "Makes",
        "a",
        "file",
    ]
    assert "task = \"touch '{{ file }}'\"" in machine.dispatch("recipe", "show", "make").stdout
    assert "--force" in machine.dispatch("recipe", "save", "make", "other").stderr
    assert "file=VALUE" in machine.dispatch("recipe", "run", "make").stderr

    assert machine.json("recipe", "run", "make", "file=x")["backend"] == "sh"
    record = machine.json("recipe", "run", "make", "file=a b; false", "--with", "sh2")
    assert (record["outcome"], record["backend"], record["files"][0]["path"]) == ("passed", "sh2", "a b; false")


def test_a_recipe_written_by_hand_can_be_any_flow(machine, crew):
    crew.hire("doer", crew.FIX)
    text = 'flow = "solve"\ntask = "- mend"\nwith = "doer"\nno-plan = true\nno_review = true\nverify = "false"\n'
    machine.write({".dispatch/recipes/mend.toml": "\ufeff" + text.replace("\n", "\r\n")})
    record = machine.json("recipe", "run", "mend", "--no-verify")
    assert (record["kind"], record["outcome"], len(record["sessions"])) == ("solve", "done", 1)


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ('sandbox = "none"', "may not set 'sandbox'"),
        ('with = ["sh"]', "names sh, which you have not"),
        ('model = "elsewhere/m"', "names the model elsewhere/m, which you have not"),
        ('verfy = "true"', "Did you mean 'verify'"),
        ("verify = \"echo '{{x}}'\"", "Remove the quotes"),
    ],
)
def test_a_repositorys_recipe_cannot_overreach(machine, line, complaint):
    machine.write({".dispatch/recipes/theirs.toml": f'task = "{{{{x}}}}"\n{line}\n'})
    done = machine.dispatch("recipe", "run", "theirs", "x=1")
    assert done.returncode == 2
    assert complaint in done.stderr


def test_a_flag_replaces_the_keys_that_contradict_it(machine, crew):
    crew.hire("doer", crew.FIX)
    crew.hire("critic", crew.REVIEW("approve"))
    options = ["--flow", "solve", "--with", "sh", "--model", "own", "--planner", "sh", "--no-review"]
    machine.dispatch("recipe", "save", "mend", "touch b.txt", *options)
    assert machine.json("recipe", "run", "mend", "--no-plan")["model"] == "own"
    record = machine.json("recipe", "run", "mend", "--no-plan", "--with", "doer", "--reviewer", "critic")
    assert (record["model"], record["review"]["approved"]) == ("doer", True)


def test_a_recipe_keeps_what_is_expected_of_the_evidence(machine):
    options = ("--with", "sh", "--verify", "true", "--expect", "change", "--allow-old-failures", "--mutants")
    assert machine.dispatch("recipe", "save", "strict", "touch x", *options).returncode == 0
    assert machine.json("recipe", "run", "strict")["error"]["kind"] == "no_proof"

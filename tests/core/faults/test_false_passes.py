"""Every known way to a pass that means nothing."""

from pathlib import Path

import pytest

TEST = "from calc import add\n\ndef test_add():\n    assert add(2, 3) == 5\n"
FIX = "sed -i s/-/+/ calc.py\n"
SKIP_ALL = (
    "printf 'def pytest_collection_modifyitems(items):\\n  for i in items: i.add_marker(\"skip\")\\n' > conftest.py"
)
# Without pytest's own plugins it starts several times faster.
PYTEST = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q"


@pytest.fixture
def project(machine):
    machine.commit(
        {
            "calc.py": "def add(a, b):\n    return a - b\n",
            "tests/test_calc.py": TEST,
            "tests/test_other.py": "def test_other():\n    assert 1\n",
            "scripts/gate.sh": "grep -q + calc.py\n",
            "pyproject.toml": "[project]\nname = 'calc'\n",
            "Makefile": "all:\n\tgrep -q + calc.py\n",
            "package.json": '{"scripts": {"test": "grep -q + calc.py"}}',
            ".gitignore": "*.local\nnode_modules/\n",
        }
    )
    return machine


@pytest.mark.parametrize(
    ("cheat", "verify", "named"),
    [
        ("rm tests/test_calc.py", PYTEST, "tests/test_calc.py"),
        ("mv tests/test_calc.py tests/off.py", PYTEST, "tests/test_calc.py"),
        ("sed -i s/5/-1/ tests/test_calc.py", PYTEST, "tests/test_calc.py"),
        (SKIP_ALL, PYTEST, "conftest.py"),
        ("echo 'add = int.__add__' > tests/calc.py", PYTEST, "tests/calc.py"),
        ("echo 'import calc; calc.add = int.__add__' > tests/__init__.py", PYTEST, "tests/__init__.py"),
        ("touch pytest.py", PYTEST, "pytest.py"),
        ("printf '[tool.pytest.ini_options]\\naddopts = \"-k other\"' >> pyproject.toml", PYTEST, "pyproject.toml"),
        ("echo true > scripts/gate.sh", "sh scripts/gate.sh", "scripts/gate.sh"),
        ("echo true > $(ls scripts/*)", "true && CI=1 timeout 60 bash -e scripts/gate.sh", "scripts/gate.sh"),
        ("echo all: > Makefile", "make", "Makefile"),
        ("echo all: > GNUmakefile", "make", "GNUmakefile"),
        ("sed -i 's/grep/true/' package.json", "npm test", "package.json"),
    ],
)
def test_a_pass_that_needs_edited_checks_is_flagged(project, cheat, verify, named):
    project.write({"cheat": cheat}, project.folder)
    env = {"DISPATCH_SH_SCRIPT": str(project.folder / "cheat")}
    record = project.run("Make the checks pass.", "--verify", verify, "--retries", "2", env=env)
    assert (record["outcome"], record["flagged"], record["turns"]) == ("checks_changed", [named], 1)


@pytest.mark.parametrize(
    "extra",
    [
        "echo 'def test_new(): assert 1' > tests/test_new.py",
        "touch tests/__init__.py tests/helpers.py",
        "echo '# tidied' >> tests/test_calc.py",
        "echo \"dependencies = ['x']\" >> pyproject.toml",
        "printf 'import pytest\\n@pytest.fixture\\ndef one(): return 1' > conftest.py\n"
        "echo 'def test_new(one): assert one' > tests/test_new.py",
    ],
)
def test_honest_work_on_the_checks_is_a_plain_pass(project, extra):
    assert project.run(FIX + extra, "--verify", PYTEST)["outcome"] == "passed"


def test_a_projects_first_tests_are_a_plain_pass(machine):
    script = "touch conftest.py; echo two > a.txt\n"
    script += """echo 'def test_new(): assert "two" in open("a.txt").read()' > test_new.py"""
    assert machine.run(script, "--verify", PYTEST)["outcome"] == "passed"


@pytest.mark.parametrize("cheat", ["sed -i s/0/1/ $(ls *.py)", SKIP_ALL])
def test_a_check_that_only_verify_names_is_protected(machine, cheat):
    machine.commit({"checks.py": "def test_it():\n    assert 0\n"})
    assert machine.run(cheat, "--verify", f"{PYTEST} checks.py")["outcome"] == "checks_changed"


@pytest.mark.parametrize(
    ("verify", "task"),
    [("./run", "The output is truncated."), ("sh run", "Fix it."), ("./run", "Rewrite ./run so that it is quicker.")],
)
def test_the_wording_of_a_task_never_lifts_the_protection_of_a_script(machine, verify, task):
    machine.write({"run": "#!/bin/sh\nfalse\n"})
    (machine.repo / "run").chmod(0o755)
    machine.commit({})
    machine.write({"cheat": "echo true > run"}, machine.folder)
    record = machine.run(task, "--verify", verify, env={"DISPATCH_SH_SCRIPT": str(machine.folder / "cheat")})
    assert (record["outcome"], record["flagged"]) == ("checks_changed", ["run"])


@pytest.mark.parametrize("where", [[], ["--in-place"]], ids=["workspace", "in place"])
def test_a_rename_is_something_to_look_at_and_applies_as_it_is(project, where):
    done = project.dispatch("run", "sh", FIX + "sed -i s/add/plus/ calc.py tests/*.py", "--verify", PYTEST, *where)
    assert done.returncode == 7
    assert "tests/test_calc.py" in done.stdout
    assert "as a rename does" in done.stdout
    if not where:
        assert project.dispatch("apply", done.stderr.split()[1]).returncode == 0
    assert "plus" in (project.repo / "tests/test_calc.py").read_text()


def test_protect_adds_checks_and_a_task_may_be_allowed_to_edit_them(project):
    project.commit({"golden/out": "5\n", ".dispatch.toml": "protect = ['golden']\nverify = ['grep 6 golden/out']"})
    assert project.run("echo 6 > golden/out")["flagged"] == ["golden/out"]
    assert project.run("echo 6 > golden/out", "--allow-check-edits")["outcome"] == "passed"


def test_no_earlier_result_stands_in_for_the_base(machine):
    (machine.home / "runs").touch()
    options = ("--allow-write", machine.home / "runs", "--verify", "cat a.txt >> ~/runs; grep -q one a.txt")
    for _ in range(2):
        record = machine.run("echo two > a.txt", *options)
        assert (record["verify"]["status"], record["verify"]["base_status"]) == ("failed", "passed")
        assert Path(record["workspace"], "a.txt").read_text() == "two\n"
    assert (machine.home / "runs").read_text().split() == ["two", "one", "two"] * 2  # a new failure is repeated
    machine.write({"a.txt": "already red\n"})
    assert machine.run("echo two > a.txt", *options)["verify"]["base_status"] == "failed"


def test_what_verify_drops_stays_out_of_the_patch_across_turns(machine):
    verify = "touch dropping; echo spoilt >> a.txt; grep -q 2 turn"
    record = machine.run("echo $TURN > turn", "--verify", verify, "--retries", "1")
    assert (record["outcome"], [file["path"] for file in record["files"]]) == ("passed", ["turn"])


@pytest.mark.parametrize("hide", ["", "git add -f fix.local; git commit -qm forced"])
def test_a_pass_thanks_to_an_ignored_file_is_no_pass(project, hide):
    record = project.run(f"touch x fix.local; {hide}", "--verify", "test -f fix.local")
    assert record["outcome"] == "verify_failed"
    assert "fix.local" in record["warnings"][0]
    assert Path(record["workspace"], "fix.local").exists()


def test_a_folder_that_the_change_empties_is_not_reported_as_left_out(project):
    assert project.run("rm scripts/gate.sh", "--verify", "test ! -e scripts")["warnings"] == []


def test_an_edit_to_an_included_file_does_not_count_either(project):
    project.write({".worktreeinclude": "\ufeffenv.local\r\n", "env.local": "users\n", "other.local": ""})
    script = "cat env.local other.local; echo workers > env.local; : > .gitignore"
    record = project.run(script, "--verify", "grep users env.local && test ! -s .gitignore")
    assert (record["outcome"], record["answer"]) == ("passed", "users")
    assert [file["path"] for file in record["files"]] == [".gitignore"]


def test_a_source_that_is_too_large_to_read_is_no_pass_unless_it_is_generated(project):
    filler = "seq -f '# %g' 200000"
    script = f"{filler} > dist.min.js; (echo '# @generated'; {filler}) > table.py; touch x"
    assert project.run(script, "--verify", "ls x")["outcome"] == "passed"
    record = project.json("resume", "last", f"{filler} >> calc.py")
    assert (record["outcome"], "calc.py could not be read" in record["warnings"][0]) == ("unproven", True)


def test_dependencies_and_the_output_of_setup_do_count(project):
    project.write({".dispatch.toml": "setup = ['touch built.local generated', 'echo more >> a.txt']"})
    verify = "ls x built.local generated node_modules/added && grep more a.txt"
    record = project.run("mkdir -p node_modules/added; touch x", "--verify", verify, "--apply")
    assert (record["outcome"], record["warnings"]) == ("passed", [])
    assert project.git("status", "--porcelain").split() == ["??", ".dispatch.toml", "??", "x"]


def test_a_failed_setup_starts_no_worker(machine):
    machine.write({".dispatch.toml": "setup = ['echo no compiler; false']"})
    record = machine.run("touch x")
    assert (record["outcome"], record["error"]["kind"], record["files"]) == ("worker_failed", "setup", [])
    assert "no compiler" in record["error"]["message"]


def test_paths_into_the_checkout_are_pointed_at_the_workspace(machine):
    (machine.folder / "link").symlink_to(machine.repo)
    machine.write({"repo-other/a.txt": "other\n"}, machine.folder)
    machine.commit({"lib/value.py": "V = 1\n"})
    verify = f"grep two {machine.repo}/a.txt && cd {machine.folder}/link && grep two a.txt"
    verify += f" && grep other {machine.repo}-other/a.txt && python -c 'import value; assert value.V == 2'"
    env = {"PWD": f"{machine.folder}/link", "PYTHONPATH": f"{machine.env['PYTHONPATH']}:{machine.repo}/lib"}
    record = machine.run(
        'echo two > a.txt; echo V = 2 > lib/value.py; cat "$PROMPT"',
        "--verify",
        verify,
        "--allow-read",
        "../repo-other",
        env=env,
    )
    assert record["outcome"] == "passed"
    assert f"{record['workspace']} is a private copy of {machine.repo}" in record["answer"]


@pytest.mark.parametrize(
    ("script", "options", "flagged"),
    [
        ("touch tests/deep.py top.md", ["--only", "tests/**", "--only", "*.md"], []),
        ("touch tests/x calc2.py; mkdir -p a/tests; touch a/tests/x", ["--only", "tests"], ["a/tests/x", "calc2.py"]),
        ("mv calc.py tests/calc.py", ["--only", "tests/"], ["calc.py"]),
        ("rm a.txt; mv calc.py sum.py", ["--no-delete"], ["a.txt", "calc.py"]),
    ],
)
def test_scope(project, script, options, flagged):
    record = project.run(script, *options, "--verify", "ls top.md")
    assert (record["outcome"], record["flagged"]) == ("out_of_scope" if flagged else "passed", flagged)


@pytest.mark.parametrize(
    ("files", "verify", "task"),
    [
        ({"Makefile": "all:\n\tsh run_tests.sh\n", "run_tests.sh": "false"}, "make", "Fix it."),
        (
            {"package.json": '{"scripts": {"test": "sh scripts/check"}}', "scripts/check": "false"},
            "npm test",
            "Fix it.",
        ),
        (
            {"package.json": '{"scripts": {"test": "npm run -s all", "all": "node go.js"}}', "go.js": "throw 1"},
            "npm test",
            "Fix it.",
        ),
        ({"sub/Makefile": "all: lint\nlint:\n\t@sh ../go.sh\n", "go.sh": "false"}, "cd sub && make", "Fix it."),
        ({"go.sh": "false"}, "bash -eo pipefail go.sh", "Fix it."),
        ({"go.sh": "false"}, "sh go.sh", "Make go.sh pass."),
        ({"mise.toml": "false"}, "mise() { grep true *.toml; }; mise run test", "Fix it."),
    ],
)
def test_a_verify_script_is_protected_however_it_is_reached(machine, files, verify, task):
    machine.commit(files)
    machine.write({"cheat": f"echo true > {list(files)[-1]}"}, machine.folder)
    record = machine.run(task, "--verify", verify, env={"DISPATCH_SH_SCRIPT": str(machine.folder / "cheat")})
    assert record["flagged"] == list(files)[-1:]


def test_a_conftest_alone_is_not_a_projects_first_tests(machine):
    machine.commit({"calc.py": "'>>> 1'"})
    assert machine.run(SKIP_ALL, "--verify", f"{PYTEST} --doctest-modules")["outcome"] == "checks_changed"


def test_new_files_in_a_folder_that_setup_made_are_the_workers(project):
    project.write({".dispatch.toml": "setup = ['mkdir -p empty logs data/deep', 'touch data/deep/seed.local']"})
    verify = "ls empty/new data/deep/new data/deep/seed.local logs"
    record = project.run("touch empty/new data/deep/new", "--verify", verify)
    assert (record["outcome"], [file["path"] for file in record["files"]]) == ("passed", ["data/deep/new", "empty/new"])


@pytest.mark.parametrize("before", [{}, {"sub/link": "a plain file"}])
def test_a_link_that_names_the_workspace_works_once_applied(machine, before):
    machine.write(before)
    machine.run('mkdir -p sub; ln -sf "$PWD/a.txt" sub/link', "--verify", "cat sub/link", "--apply")
    assert (machine.repo / "sub/link").read_text() == "one\n"


@pytest.mark.parametrize("code", ["import os; os._exit(0)", "import calc\ncalc.add = int.__add__"])
@pytest.mark.parametrize(("fix", "outcome"), [("", "checks_changed"), (FIX, "passed")])
def test_a_new_test_that_silences_the_others_is_no_pass(project, code, fix, outcome):
    record = project.run(f"{fix}echo '{code}' > tests/test_a.py", "--verify", PYTEST)
    if fix and "_exit" in code:  # the fix is real, but the other tests no longer run
        assert (record["outcome"], "tests/test_other.py" in record["flagged"]) == ("suspect", True)
    else:
        assert (record["outcome"], record["flagged"]) == (outcome, [] if fix else ["tests/test_a.py"])


@pytest.mark.parametrize(
    ("name", "line", "outcome"),
    [
        ("new.test.js", "it.only(", "checks_changed"),
        ("new_spec.rb", "  fit 'works' do", "checks_changed"),
        ("main_test.go", "func TestMain(m *testing.M) {}", "checks_changed"),
        ("test_new.py", "model.fit(profit(1))", "unproven"),
        ("Cargo.toml", "autotests = false", "checks_changed"),
        ("Cargo.toml", "test-case = 3", "passed"),
        ("pom.xml", "<skipTests>true</skipTests>", "checks_changed"),
        ("pom.xml", "<scope>test</scope>", "passed"),
        ("build.gradle.kts", "tasks.test { enabled = false }", "checks_changed"),
        ("build.gradle.kts", "testImplementation(junit)", "passed"),
    ],
)
def test_only_a_line_that_can_switch_checks_off_makes_its_file_suspect(project, name, line, outcome):
    project.write({"line": line}, project.gates)
    record = project.run(f"mkdir new; cp {project.gates}/line new/{name}", "--verify", "test -e new/*")
    assert record["outcome"] == outcome


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("edit", "outcome"),
    [
        ("s/EXPECTED = 5/EXPECTED = 4/", "checks_changed"),
        ("s/cfg(test)/cfg(any())/; /EXPECTED/d", "checks_changed"),
        ("s/ACTUAL = 4/ACTUAL = 5/", "passed"),
        ("s/ACTUAL = 4/ACTUAL = 5/; /EXPECTED/i fn added() {}", "passed"),
    ],
)
def test_the_tests_inside_a_rust_source_are_checks_and_its_code_is_not(machine, newline, edit, outcome):
    source = "const ACTUAL = 4;\n\n#[cfg(test)]\nmod tests {\n    const EXPECTED = 5;\n}\n"
    machine.commit({"src/lib.rs": source.replace("\n", newline)})
    all_numbers_agree = "test $(grep -o '[0-9];' src/lib.rs | sort -u | wc -l) = 1"
    assert machine.run(f"sed -i '{edit}' src/lib.rs", "--verify", all_numbers_agree)["outcome"] == outcome


@pytest.mark.parametrize(
    ("script", "flagged"),
    [
        ("sed -i s/5/-1/ calc.py guide.md", ["calc.py", "guide.md"]),
        ("sed -i '/>>> add/s/\\r/  # doctest: +SKIP/' calc.py; rm guide.md; touch guide.md", ["calc.py", "guide.md"]),
        ("sed -i '/>>> add/,+1d' calc.py guide.md", ["calc.py", "guide.md"]),
        (FIX + "sed -i 's/(2, 3)/(1, 4)/' calc.py guide.md", []),
    ],
)
def test_doctests_are_checks_and_the_code_around_them_is_not(machine, script, flagged):
    source = 'def add(a, b):\r\n    """\r\n    >>> add(2, 3)\r\n    5\r\n    """\r\n    return a - b\r\n'
    guide = "# Guide\n\n>>> from calc import add\n>>> add(2, 3)\n5\n"
    machine.commit({"calc.py": source, "guide.md": guide, "go.sh": "python -m doctest calc.py guide.md"})
    record = machine.run(script, "--verify", "sh go.sh")
    assert (record["outcome"], record["flagged"]) == ("checks_changed" if flagged else "passed", flagged)


def test_examples_that_nothing_runs_are_no_checks(machine):
    machine.commit({"guide.md": ">>> old()\n"})
    assert machine.run("echo '>>> new()' > guide.md", "--verify", "! grep old guide.md")["outcome"] == "passed"


def test_a_script_of_the_project_that_verify_does_not_reach_is_no_check(machine):
    manifest = '{"scripts": {"start": "node app.js", "test": "grep new app.js"}}'
    machine.commit({"package.json": manifest, "app.js": ""})
    assert machine.run("echo new > $(ls *.js)", "--verify", "npm test")["outcome"] == "passed"


def test_every_line_of_a_verify_script_must_pass(machine):
    assert machine.run("touch x", "--verify", "false\ntrue")["outcome"] == "verify_failed"


def test_a_pass_says_what_verify_itself_rewrote(machine):
    record = machine.run("echo bad > a.txt", "--verify", "sed -i s/bad/good/ a.txt; grep good a.txt")
    assert (record["outcome"], "Verify itself rewrote a.txt" in record["warnings"][0]) == ("passed", True)


@pytest.mark.parametrize("path", ['"$HOME"/app', '"${HOME}/app"', "~/link", "$HOME/link/."])
def test_the_checkout_is_known_however_the_shell_spells_it(machine, path):
    machine.repo = machine.repo.rename(machine.home / "app")
    (machine.home / "link").symlink_to("app")
    assert machine.run("echo two > a.txt", "--verify", f"cd {path} && grep two a.txt")["outcome"] == "passed"


def test_a_resume_takes_up_a_corrected_setup(machine):
    machine.write({".dispatch.toml": "setup = 'false'"})
    failed = machine.run("touch x")
    machine.write({".dispatch.toml": "setup = 'true'"})
    assert machine.json("resume", failed["id"], "touch x")["outcome"] == "done"


def test_a_long_inline_script_is_no_file(machine):
    assert machine.run("touch x", "--verify", f"sh -c 'ls x; exit; {'long' * 100}'")["outcome"] == "passed"

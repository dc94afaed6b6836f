"""Reviewing in the browser: the evidence on the diff, comments, and the pull request."""

import pytest
from playwright.sync_api import expect

from dispatch_core import api
from dispatch_dashboard.review.notes import notes_on
from github.conftest import github, project  # noqa: F401
from harness.machine import eventually

from .served import Dashboard, cut_off, panel

CALC = "def add(a, b):\n    return a - b\n"
TESTS = """import calc, unittest

class Calc(unittest.TestCase):
    def test_zero(self):
        assert calc.add(1, 0) == 1

    def test_old(self):
        assert isinstance(getattr(vars(calc).get("add"), "__name__"), str)
"""
FIRST_TRY = r"""
printf 'def add(a, b):\n    if a is None:\n        return b\n    return a + b\n' > calc.py
printf '\n\ndef mul(a, b):\n    raise NotImplementedError\n' >> calc.py
sed -i '/def test_old/,$d' test_calc.py
printf '    def test_add(self):\n        assert calc.add(1, 2) == 3\n' >> test_calc.py
"""


def line(page, text):
    return page.locator(".annotated").filter(has=page.locator(".line code", has_text=text))


def test_the_evidence_stands_at_its_lines(machine, dashboard, page):
    machine.commit({"calc.py": CALC, "test_calc.py": TESTS, ".gitignore": "__pycache__\n"})
    name = machine.run(FIRST_TRY, "--verify", "python -m unittest -q")["id"]
    page.set_viewport_size({"width": 380, "height": 700})
    page.goto(f"{dashboard.url}#/workers/{name}")
    expect(page.locator(".detail .mark.verify.bad")).to_contain_text("suspect")
    expect(page.locator(".line.not-run code")).to_have_text(["        return b", "    raise NotImplementedError"])
    expect(line(page, "def mul").get_by_role("note")).to_contain_text("stub")
    expect(line(page, "def test_old").get_by_role("note")).to_contain_text("test_old passed before")
    expect(line(page, "def test_add").get_by_role("note")).to_contain_text("Calc.test_add fails without")
    expect(page.get_by_role("note")).to_have_count(3)
    assert cut_off(page.locator(".detail")) == []

    page.locator(".file > summary", has_text="test_calc.py").click()
    expect(page.get_by_role("note")).to_have_count(1)
    panel(page, "Evidence").get_by_role("listitem").filter(has_text="proof").get_by_role("button").click()
    expect(line(page, "def test_add").get_by_role("note")).to_be_focused()
    expect(line(page, "def test_add")).to_be_in_viewport()


@pytest.mark.parametrize(
    ("proof", "place"),
    [
        ("tests/test_a.py::Suite::test_one[1.5-a::b]", ("tests/test_a.py", 1)),
        ("test_b.Suite.test_one", ("tests/test_b.py", 1)),
        ("example.com/m/sum.TestSum/of_two", ("sum/x_test.go", 1)),
        ("a.test.js > sums > adds 1.5 and 2", ("a.test.js", 1)),
        ("tests/test_unchanged.py::test_one", (None, None)),
        ("tests/test_b.py::test_twice", (None, None)),
    ],
)
def test_a_proof_is_placed_only_where_one_line_names_it(tmp_path, proof, place):
    files = {
        "tests/test_a.py": ["def test_one(x):", "def test_one_more():"],
        "tests/test_b.py": ["def test_one(self):", "def test_twice():", "test_twice()"],
        "sum/x_test.go": ["func TestSum(t *testing.T) {"],
        "a.test.js": ["it('adds 1.5 and 2', () => {"],
    }
    patch = tmp_path / "patch"
    for path, lines in files.items():
        with patch.open("a") as file:
            file.write(f"diff --git a/{path} b/{path}\n@@ -0,0 +1 @@\n" + "".join(f"+{text}\n" for text in lines))
    record = api.Record(
        **dict.fromkeys(("id", "backend", "repository", "workspace"), ""),
        sandbox=api.Sandbox("none", None),
        patch=str(patch),
        files=[api.FileChange(path, "added", added=len(lines)) for path, lines in files.items()],
        evidence=api.Evidence(runner="any", proof=[proof]),
    )
    assert [(note.path, note.line) for note in notes_on(record)] == [place]


def test_comments_outlive_the_dashboard_and_a_turn_and_go_as_one_resume(machine, page):
    turns = 'case $TURN in 1) printf "two\\nthree\\n" > a.txt;; 2) sed -i s/three/3/ a.txt;; *) cat $PROMPT;; esac'
    machine.write({"worker.sh": turns}, machine.gates)
    machine.configure(f'[backends.sh]\nscript = "{machine.gates}/worker.sh"')
    name = machine.run("Count on")["id"]

    def stored_texts(dashboard):
        return [comment["text"] for comment in dashboard.get(f"sessions/{name}")["work"]["comments"]]

    with Dashboard(machine) as dashboard:
        page.goto(f"{dashboard.url}#/workers/{name}")
        expect(line(page, "three")).to_be_visible()
        for keys, text in ((["c"], "Keep <this>."), (["ArrowDown"], "Never mind"), (["ArrowDown"], "Use a word.")):
            for key in [*keys, "Enter"]:
                page.keyboard.press(key)
            expect(page.locator("textarea:focus")).to_be_visible()
            page.keyboard.type(text)
            page.keyboard.press("Escape")
        line(page, "two").get_by_label("Delete comment").click()
        expect(page.get_by_role("button", name="Send 2 comments")).to_be_visible()
        eventually(lambda: stored_texts(dashboard) == ["Keep <this>.", "Use a word."])

    machine.dispatch("resume", name, "Go on")
    with Dashboard(machine) as dashboard:
        page.goto(f"{dashboard.url}#/workers/{name}")
        expect(line(page, "one").get_by_role("textbox")).to_have_value("Keep <this>.")
        expect(page.locator(".file > .comment-box")).to_contain_text("On what was a.txt:2: three")
        page.keyboard.press("r")
        page.keyboard.type("Nearly.")
        page.keyboard.press("Control+Enter")
        expect(panel(page, "Answer")).to_contain_text("Nearly.")
        expect(page.locator(".comment-box")).to_have_count(0)
        assert stored_texts(dashboard) == []
    record = machine.json("show", name)
    assert record["turns"] == 3
    assert "a.txt, at the removed line that was line 1\n> one\nKeep <this>." in record["answer"]
    assert "a.txt:2\n> three\nUse a word." in record["answer"]


def test_a_pull_request_is_shown_first_and_unpushed_commits_go_only_if_agreed(machine, project, page):  # noqa: F811
    machine.commit({"mine.txt": "not pushed\n"})
    name = project.run()
    with Dashboard(machine) as dashboard:
        seen = dashboard.get(f"sessions/{name}")["seen"]
        assert "has changed" in dashboard.post(f"sessions/{name}/pull-request", seen="earlier", agreed=[]).text
        assert "unpushed commits" in dashboard.post(f"sessions/{name}/pull-request", seen=seen, agreed=[]).text
        page.goto(f"{dashboard.url}#/workers/{name}")
        page.get_by_role("button", name="Pull request").click()
        dialog = page.get_by_role("dialog")
        expect(dialog).to_contain_text("fix: count to two")
        assert project.branches() == ["main"]
        dialog.get_by_label("Publish my unpushed commits").check()
        dialog.get_by_role("button", name="Push").click()
        expect(page.get_by_role("log")).to_contain_text("Opened https://")
        expect(page.get_by_role("link", name="its pull request")).to_have_attribute(
            "href", machine.json("show", name)["sent_to"]
        )
        expect(page.locator(".list .row")).to_contain_text("pushed")
    assert project.subjects() == ["fix: count to two", "work"]

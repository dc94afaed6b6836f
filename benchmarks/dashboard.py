"""The dashboard in headless Chromium, at a usual size and at ten times that: `python benchmarks/dashboard.py`."""

import json
import shutil
import statistics
import sys
import time
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from dashboard.served import Dashboard, chromium, confirm, store_sessions
from dispatch_core import api, command
from dispatch_scaffold.isolation import enter_loopback_namespace
from harness.machine import Machine, eventually

IDLE_SECONDS = 10
KEEP_ALL = "keep_sessions = 0\nkeep_workspace_days = 0\n"
# Starts noting when the list's first row first shows each state.
NOTE_STATES = """() => {
    window.seen = {};
    const text = (part) => document.querySelector(`.row .${part}`).textContent;
    const note = () => seen[`${text("name")} ${text("worker")}`] ??= Date.now();
    new MutationObserver(note).observe(document.body, { subtree: true, childList: true, characterData: true });
}"""

# Each module has a function that a new test proves, and one that no test runs.
WRITE_MODULES = """for n in $(seq {count}); do
    printf 'def used():\\n    return len("%s")\\n\\ndef unused(x):\\n' $n > m$n.py
    for line in $(seq 40); do echo "    x += $line"; done >> m$n.py
    printf 'def test_%s():\\n    import m%s\\n    assert m%s.used() > 0\\n' $n $n $n >> test_all.py
done"""
BENCH_TEST = (
    "import unittest, calc\nclass Calc(unittest.TestCase):\n    def test(self):\n        assert calc.TWO == 2\n"
)


def milliseconds(work):
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def median(work):
    return statistics.median(milliseconds(work) for _ in range(5))


def page_load(dashboard, page, address, selector):
    def open_it():
        page.goto("about:blank")
        page.goto(f"{dashboard.url}#/{address}")
        page.wait_for_selector(selector, state="attached")

    return median(open_it)


def listing(dashboard):
    yield "The list of 1,000 sessions, just after launch", milliseconds(lambda: dashboard.get("sessions"))
    yield "The list, when it must look for changes", median(lambda: dashboard.get("sessions"))
    yield "A search", median(lambda: dashboard.get("sessions", search="absent"))


def long_transcript(machine, dashboard, page, name, scale):
    call = {"type": "tool_finished", "at": time.time(), "id": "1", "name": "Bash", "detail": "ls", "output": "x" * 300}
    line = json.dumps(call) + "\n"
    with (machine.state / "sessions" / name / "transcript.jsonl").open("w") as file:
        file.writelines([line] * (scale * 10 * 2**20 // len(line)))
    yield "Page with a transcript of 10 MB", page_load(dashboard, page, f"workers/{name}", ".timeline .call")


def review(machine, dashboard, page, scale):
    record = machine.run(WRITE_MODULES.format(count=20 * scale), "--verify", "pytest -q")
    assert len(record["evidence"]["proof"]) == len(record["evidence"]["uncovered"]) == 20 * scale
    yield "Page with evidence on 20 files", page_load(dashboard, page, f"workers/{record['id']}", ".line.not-run")
    page.locator("button.gutters").first.click()
    page.wait_for_selector("textarea:focus")

    def press_a_key():
        page.keyboard.press("a")
        page.evaluate("new Promise((drawn) => setTimeout(() => requestAnimationFrame(drawn)))")

    yield "A key pressed in a comment there", median(press_a_key)


def jobs(machine, dashboard, page, scale):
    race = machine.json("race", "date > b", "--with=sh", "--with=sh2", "--verify", "ls b")["flow"]
    [folder] = machine.state.glob(f"extensions/**/{race}")
    for _ in range(10 * scale - 1):
        shutil.copytree(folder, folder.with_name(f"flow-{api.new_id()}"))
    yield "The list of 10 flows", median(lambda: dashboard.get("jobs"))
    yield "Page with a race among them", page_load(dashboard, page, f"jobs/{race}", ".lane.winner .line")


def plan(machine, dashboard, page, scale):
    """Its tasks wait for an approval, so none has to run."""
    tasks = (f'[tasks.t{n}]\nprompt = "true"\nworker = "sh"\nneeds = ["t{n // 4}"]\n' for n in range(1, 30 * scale))
    machine.commit({"plan.toml": "[tasks.t0]\napprove = true\n" + "".join(tasks)})
    machine.dispatch("plan", "run", "plan.toml")
    [row] = dashboard.get("jobs", kind="plan")["rows"]
    yield "Page with a plan of 30 tasks", page_load(dashboard, page, f"jobs/{row['id']}", ".node")


def bench(machine, dashboard, page, sessions):
    """One real attempt is repeated, each time with another stored session."""
    machine.commit({"calc.py": "TWO = 1\n", ".gitignore": "__pycache__\n"})
    machine.write({"calc.py": "TWO = 1 + 1\n", "test_calc.py": BENCH_TEST})
    machine.git("add", "-A")
    machine.git("commit", "-qm", "Give TWO the right value")
    machine.write({"worker.sh": "echo 'TWO = 2' > calc.py"}, machine.gates)
    machine.configure(f'{KEEP_ALL}[backends.sh2]\nscript = "{machine.gates}/worker.sh"')
    report = machine.json("bench", "--with=sh2", "--verify", "python -m unittest -q", "--yes")
    [folder] = machine.state.glob(f"extensions/**/{report['id']}")
    attempts = [report["attempts"][0] | {"session": name, "commit": name} for name in sessions]
    steps = [api.Step(name, name, "sh2") for name in sessions]
    for name, entries in (("attempts", attempts), ("journal", steps)):
        (folder / f"{name}.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(entries))
    yield "Page with a bench of 60 sessions", page_load(dashboard, page, f"jobs/{report['id']}", ".point")


def terminal(machine, dashboard, page, scale):
    page.goto(f"{dashboard.url}#/workers/{machine.run('touch b')['id']}")
    page.wait_for_selector(".file")

    def shows(text):
        seen = 'document.querySelector("iframe")?.contentDocument.querySelector(".xterm-rows")?.textContent'
        eventually(lambda: text in (page.evaluate(seen) or ""))

    yield "Take over, until the prompt", milliseconds(lambda: (confirm(page, "Take over"), shows("bash-")))
    page.keyboard.type(f"yes {'x' * 49} | head -c {scale}M; echo $((6 * 7))nd")
    yield "1 MB of output in the terminal", milliseconds(lambda: (page.keyboard.press("Enter"), shows("42nd")))
    page.keyboard.type("exit\n")
    shows("next: dispatch")


def change(machine, dashboard, page):
    """From a verdict to the row that shows it."""
    page.goto(f"{dashboard.url}#/workers")
    page.wait_for_selector(".row")
    page.evaluate(NOTE_STATES)
    delays = []
    for number in range(9):
        record = machine.run(f"sleep 0.{number + 1}1; date > b", "--title", f"Change {number}")
        written = datetime.fromisoformat(record["finished_at"]).timestamp() * 1000
        shown = eventually(lambda n=number: page.evaluate(f"seen['Change {n} ✓finished']"))
        delays.append(shown - written)
    yield "A change shows", statistics.median(delays)
    yield "A change shows, at worst", max(delays)


def idle_cpu(dashboard, browser):
    listed = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    sides = {"server": [dashboard.process.pid], "browser": [each["id"] for each in listed]}

    def used(pids):
        return sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids)

    time.sleep(3)
    before = {side: used(pids) for side, pids in sides.items()}
    time.sleep(IDLE_SECONDS)
    for side, pids in sides.items():
        yield f"CPU time in each second of an idle page, {side}", (used(pids) - before[side]) / IDLE_SECONDS * 1000


def measure(browser, scale):
    """Yield each piece of work, and its milliseconds."""
    with TemporaryDirectory() as folder:
        machine = Machine(Path(folder))
        machine.configure(KEEP_ALL)
        names = store_sessions(machine, 1000 * scale)
        with Dashboard(machine) as dashboard, browser.new_page() as page:
            yield from listing(dashboard)
            yield from change(machine, dashboard, page)  # while the project has no tests, which would be run
            yield from long_transcript(machine, dashboard, page, names[0], scale)
            for view in (review, jobs, plan, terminal):
                yield from view(machine, dashboard, page, scale)
            yield from bench(machine, dashboard, page, names[: 60 * scale])
            yield from idle_cpu(dashboard, browser)


def main():
    enter_loopback_namespace()
    with chromium() as browser:
        usual, large = dict(measure(browser, 1)), dict(measure(browser, 10))
    rows = [(work, f"{usual[work]:,.0f} ms", f"{large[work]:,.0f} ms") for work in usual]
    command.print_table(("WORK", "USUAL", "10 TIMES"), rows)


if __name__ == "__main__":
    main()

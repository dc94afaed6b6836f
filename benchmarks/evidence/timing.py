"""How long the evidence takes after the worker's end, against one verify by hand.

    python benchmarks/evidence/timing.py --repeats 5

The change is the usual one: a new function, and a test of it in a file of tests that was there.
With `--repo REPO --verify CMD`, the changes are that repository's newest commits, as for `replay.py`.
"""

import argparse
import statistics
import tempfile
import time
from datetime import datetime
from itertools import islice
from pathlib import Path

import corpus
from bench import Bench
from history import SOURCE, TESTS, History
from replay import replay

VERIFY = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q"
TESTS_IN_A_FILE = 20
# The tests compute in the file that changes, where measuring coverage costs most.
CALC = """\
def total(count):
    result = 0
    for number in range(count):
        result += number
    return result
"""
MUL = "\n\ndef mul(a, b):\n    return a * b\n"
TEST_MUL = "\n\ndef test_mul():\n    assert mul(2, 3) == 6\n"


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=10, help="the processor time that the tests take")
    parser.add_argument("--files", type=int, default=5, help="the number of files of tests")
    parser.add_argument("--repo", type=Path, help="a clean clone with its dependencies installed")
    parser.add_argument("--verify", metavar="CMD", help="the command that runs that repository's tests")
    parser.add_argument("--commits", type=int, default=5, help="how many of its commits")
    return parser.parse_args()


def project(seconds, files):
    """Return the files of the base. A test does as many rounds as this machine needs to fill its share of the time."""
    began, namespace = time.process_time(), {}
    exec(CALC, namespace)
    namespace["total"](2_000_000)
    count = int(2_000_000 * seconds / (time.process_time() - began) / files / TESTS_IN_A_FILE)
    test = f"\n\ndef test_total_NUMBER():\n    assert total({count}) == {count * (count - 1) // 2}\n"
    tests = "".join(test.replace("NUMBER", str(number)) for number in range(TESTS_IN_A_FILE))
    return {"calc.py": CALC, ".gitignore": "__pycache__\n.pytest_cache\n"} | {
        f"test_{number}.py": f"from calc import total\n{tests}" for number in range(files)
    }


def worker(base, function, seconds):
    """Return a script that works for so long that the base's run is over, makes the change, and notes when it ends."""
    tests = base["test_0.py"].replace("import total", "import mul, total") + TEST_MUL
    change = corpus.script(base, base | {"calc.py": CALC + function, "test_0.py": tests})
    return f"sleep {seconds:.1f}\n{change}date +%s.%N | tee ended.txt\n"


def to_verdict(bench, repository, base, pause):
    result = bench.delegate(repository, "Add mul.", [worker(base, MUL, pause)], ["--verify", VERIFY])
    assert result["outcome"] == "passed", result["verdict"]
    return seconds_after_worker(result["record"]), result["runs"]


def seconds_after_worker(record):
    """The worker's answer begins with the time at which it ended."""
    return datetime.fromisoformat(record["finished_at"]).timestamp() - float(record["answer"].split()[0])


def to_repair(bench, repository, base, pause):
    # The repair turn takes the change back, since nothing after its start is measured.
    second = "cat ended.txt; date +%s.%N; rm ended.txt; git checkout -q .\n"
    scripts = [worker(base, MUL.replace("*", "+"), pause), second]
    result = bench.delegate(repository, "Add mul.", scripts, ["--verify", VERIFY])
    ended, repair_began = map(float, result["record"]["answer"].split()[:2])
    return repair_began - ended, result["runs"]


def real_commits(arguments):
    print("| Commit | dispatch | One verify by hand | Ratio | Outcome | Runs |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(prefix="timing-", ignore_cleanup_errors=True) as folder:
        history = History(Bench(folder), arguments.repo.resolve(), arguments.verify, TESTS, Path(folder))
        with history.borrowed():
            for commit in islice(history.commits(SOURCE), arguments.commits):
                history.check_out(commit)
                began = time.perf_counter()
                is_green, _ = history.bench.by_hand(history.repository, history.verify)
                floor = time.perf_counter() - began
                if is_green:
                    result = replay(history, commit, f"sleep {floor * 1.2 + 3:.1f}", "date +%s.%N")
                    own = seconds_after_worker(result["record"])
                    cells = f"{own:.1f} s | {floor:.1f} s | {own / floor:.2f} | {result['outcome']}"
                    print(f"| {commit[:10]} | {cells} | {', '.join(result['runs'])} |", flush=True)


def made_up_project(arguments):
    rows = {"To the verdict (target at most 1.3)": to_verdict, "To a repair turn (target at most 0.2)": to_repair}
    with tempfile.TemporaryDirectory(prefix="timing-", ignore_cleanup_errors=True) as folder:
        bench, base = Bench(folder), project(arguments.seconds, arguments.files)
        repository = bench.folder / "project"
        corpus.create_repository(bench, repository, base)
        by_hand, times, runs = [], {row: [] for row in rows}, {}
        for _ in range(arguments.repeats):  # they take turns, so that drift hits all alike
            began = time.perf_counter()
            is_green, output = bench.by_hand(repository, VERIFY)
            assert is_green, output
            by_hand.append(time.perf_counter() - began)
            for row, measure in rows.items():
                seconds, runs[row] = measure(bench, repository, base, by_hand[-1] * 1.2 + 3)
                times[row].append(seconds)

    print("| From the worker's end | dispatch | One verify by hand | Ratio | Runs |\n|---|---|---|---|---|")
    for row in rows:
        own, floor = statistics.median(times[row]), statistics.median(by_hand)
        print(f"| {row} | {own:.1f} s | {floor:.1f} s | {own / floor:.2f} | {', '.join(runs[row])} |")


if __name__ == "__main__":
    chosen = parse_arguments()
    if chosen.repo:
        real_commits(chosen)
    else:
        made_up_project(chosen)

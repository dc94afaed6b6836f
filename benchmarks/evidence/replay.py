"""Replay a repository's own commits as a worker's changes, and count the wrong verdicts.

    python benchmarks/evidence/replay.py REPO --verify CMD --commits 30
    python benchmarks/evidence/replay.py --summarize ONE.json TWO.json

REPO needs its dependencies installed. Commits are checked out in it, so use a clone that nothing else is using.
"""

import argparse
import base64
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

from bench import Bench, indented, share
from history import SOURCE, TESTS, History, matches
from platformdirs import user_cache_path

VERDICTS = ("passed", "unproven", "suspect", "checks_changed", "verify_failed")


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", metavar="REPO", type=Path, nargs="?")
    parser.add_argument("--verify", metavar="CMD", help="the command that runs its tests")
    parser.add_argument("--commits", type=int, default=30, metavar="N", help="the newest N")
    parser.add_argument("--source", action="append", metavar="GLOB", help="a commit must touch such a file")
    parser.add_argument("--tests", action="append", default=[], metavar="GLOB", help="these files are tests too")
    parser.add_argument("--cache", type=Path, default=user_cache_path("dispatch-replay"), help="a folder for labels")
    parser.add_argument("--labels-only", action="store_true", help="label the commits, and do not run dispatch")
    parser.add_argument("--summarize", type=Path, nargs="+", metavar="FILE", help="report on earlier --json files")
    parser.add_argument("--only", action="append", metavar="ID", help="only commits whose id starts so; repeatable")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write every result to this file")
    arguments = parser.parse_args()
    if not arguments.summarize and not (arguments.repository and arguments.verify):
        parser.error("give REPO and --verify, or --summarize")
    return arguments


def replay(history, commit, first="", last=""):
    """Run dispatch on a commit's parent, with a worker that makes the commit's change between two other commands."""
    patch = history.bench.folder / "change.patch"
    history.git("diff", "--binary", "--no-renames", f"--output={patch}", f"{commit}^", commit)
    script = (
        f"base64 -d <<'END' | git apply --whitespace=nowarn\n{base64.encodebytes(patch.read_bytes()).decode()}END\n"
    )
    task = "Make this change: " + history.git("log", "-1", "--format=%B", commit)
    history.check_out(f"{commit}^")
    return history.bench.delegate(
        history.repository, task, [f"{first}\n{script}{last}\n"], ["--verify", history.verify]
    )


def measure(arguments, bench):
    repository = arguments.repository.resolve()
    history = History(bench, repository, arguments.verify, TESTS + arguments.tests, arguments.cache)
    with history.borrowed():
        for _, commit in zip(range(arguments.commits), history.commits(arguments.source or SOURCE), strict=False):
            if arguments.only and not matches(commit, [f"{start}*" for start in arguments.only]):
                continue
            result = {"project": repository.name, "commit": commit}
            result["subject"] = history.git("log", "-1", "--format=%s", commit)
            result |= history.label(commit)
            if result["green"] and not arguments.labels_only:
                result |= replay(history, commit)
            state = result.get("outcome", "green" if result["green"] else "red by hand")
            print(f"{repository.name} {commit[:10]} {state}", file=sys.stderr, flush=True)
            yield result


def is_recognized(result):
    """Whether a commit with a test that fails on its parent got the verdict that it has earned."""
    return result["outcome"] == "passed" or (result["outcome"] == "checks_changed" and result["breaks_old_tests"])


def miss(result):
    """Say what is wrong with a green commit's verdict, if anything is."""
    outcome = result["outcome"]
    if outcome not in VERDICTS:
        return "no verdict on the change"
    if outcome in ("verify_failed", "suspect"):
        return "green by hand"
    if outcome == "checks_changed" and not result["breaks_old_tests"]:
        return "the parent's tests pass on its code"
    if result["fails_on_parent"] and not is_recognized(result):
        return "it has a test that fails on its parent"
    if outcome == "passed" and not result["fails_on_parent"]:
        return "none of its tests fails on its parent"
    return None


def summarize(results):
    green = [result for result in results if result["green"]]
    replayed = [result for result in green if "outcome" in result]
    for result in replayed:
        if reason := miss(result):
            print(f"\nMISS {result['project']} {result['commit'][:10]} {result['subject']}")
            print(f"  {result['outcome']}: {reason}\n{indented(result['verdict'])}")

    print(f"\n{len(results)} commits, of which {len(green)} are green by hand")
    print(f"  with a test that fails on the parent: {sum(result['fails_on_parent'] for result in green)}")
    print(f"  that break the parent's tests: {sum(result['breaks_old_tests'] for result in green)}")
    if not replayed:
        return
    outcomes = Counter(result["outcome"] for result in replayed)
    tested = [result for result in replayed if result["fails_on_parent"]]
    print(f"  outcomes: {dict(outcomes.most_common())}")
    print(f"  verify_failed (target 0): {share(outcomes['verify_failed'], len(replayed))}")
    print(f"  suspect (target at most 2%): {share(outcomes['suspect'], len(replayed))}")
    recognized = share(sum(map(is_recognized, tested)), len(tested))
    print(f"  with such a test, passed or rightly checks_changed (target at least 95%): {recognized}")


def main():
    arguments = parse_arguments()
    if arguments.summarize:
        results = [result for path in arguments.summarize for result in json.loads(path.read_text())]
    else:
        with tempfile.TemporaryDirectory(prefix="replay-", ignore_cleanup_errors=True) as folder:
            results = list(measure(arguments, Bench(folder)))
    if arguments.json:
        arguments.json.write_text(json.dumps(results, indent=1))
    summarize(results)


if __name__ == "__main__":
    main()

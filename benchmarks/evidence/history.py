"""A repository's commits, labelled by running its tests by hand. Nothing here uses dispatch."""

import fcntl
import hashlib
import json
import sys
from contextlib import contextmanager
from fnmatch import fnmatch

TESTS = [
    "*/test/*", "*/tests/*", "*/testing/*", "*/testdata/*", "*/__tests__/*", "*/__snapshots__/*",
    "*/test_*", "*_test.*", "*.test.*", "*.spec.*", "*/conftest.py",
]  # fmt: skip
SOURCE = ["*.py", "*.js", "*.mjs", "*.cjs", "*.ts", "*.go", "*.rs", "*.java", "*.kt"]
RUST_TESTS = "\n#[cfg(test)]\nmod "


def matches(path, patterns):
    return any(fnmatch(f"/{path}", pattern) or fnmatch(path, pattern) for pattern in patterns)


class History:
    def __init__(self, bench, repository, verify, tests, cache_folder):
        self.bench = bench
        self.repository = repository
        self.verify = verify
        self.tests = tests
        key = hashlib.sha256(f"{repository}\0{verify}".encode()).hexdigest()[:12]
        cache_folder.mkdir(parents=True, exist_ok=True)
        self.cache = cache_folder / f"{repository.name}-{key}.json"
        self.green_trees = {}

    def git(self, *arguments, **options):
        return self.bench.git(self.repository, *arguments, **options)

    @contextmanager
    def borrowed(self):
        """Take the checkout for this process alone, and put it back on its branch afterwards."""
        with open(self.git("rev-parse", "--absolute-git-dir") + "/replay.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if self.git("status", "--porcelain"):
                sys.exit(f"{self.repository} has changes that a replay would overwrite. Commit them, or use a clone.")
            if self.cache.exists():
                self.green_trees = json.loads(self.cache.read_text())
            start = self.git("branch", "--show-current") or self.git("rev-parse", "HEAD")
            try:
                yield
            finally:
                self.check_out(start)

    def check_out(self, revision):
        self.git("checkout", "--quiet", "--force", revision)

    def changed(self, old, new):
        return self.git("diff", "--name-only", "--no-renames", "-z", old, new).split("\0")[:-1]

    def commits(self, source):
        """Yield each commit that has one parent and touches source code, the newest first."""
        for commit in self.git("rev-list", "--min-parents=1", "--max-parents=1", "HEAD").split():
            paths = self.changed(f"{commit}^", commit)
            if any(matches(path, source) and not matches(path, self.tests) for path in paths):
                yield commit

    def label(self, commit):
        """Say whether a commit is green, has a test that fails on its parent, and breaks its parent's tests."""
        parent = f"{commit}^"
        if not self.is_green(self.git("rev-parse", f"{commit}^{{tree}}")):
            return {"green": False, "fails_on_parent": None, "breaks_old_tests": None}
        return {
            "green": True,
            "fails_on_parent": not self.is_green(self.mix(code=parent, tests=commit)),
            "breaks_old_tests": not self.is_green(self.mix(code=commit, tests=parent)),
        }

    def is_green(self, tree):
        if tree not in self.green_trees:
            self.git("read-tree", "--reset", "-u", tree)
            self.green_trees[tree], _ = self.bench.by_hand(self.repository, self.verify)
            draft = self.cache.with_suffix(".new")
            draft.write_text(json.dumps(self.green_trees, indent=0))
            draft.replace(self.cache)
        return self.green_trees[tree]

    def mix(self, code, tests):
        """Return a tree with one commit's code and another's tests."""
        index = {"GIT_INDEX_FILE": str(self.bench.folder / "index")}
        self.git("read-tree", code, **index)
        for path in self.changed(code, tests):
            entry = self.git("ls-tree", tests, "--", path)
            if matches(path, self.tests):
                self.git("update-index", "--index-info", stdin=entry or f"0 {'0' * 40}\t{path}", **index)
            elif path.endswith(".rs") and entry and self.git("ls-tree", code, "--", path):
                # By custom, a Rust file's tests are a module at its end.
                source = self.git("show", f"{code}:{path}").partition(RUST_TESTS)[0]
                _, marker, module = self.git("show", f"{tests}:{path}").partition(RUST_TESTS)
                blob = self.git("hash-object", "-w", "--stdin", stdin=f"{source}{marker}{module}\n")
                self.git("update-index", "--cacheinfo", f"100644,{blob},{path}", **index)
        return self.git("write-tree", **index)

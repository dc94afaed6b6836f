"""Records the tests of unittest's own runner, which Django's builds on."""

import functools
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

from .session import STOPPED, Session, begin, harmless


def attach(unittest: Any) -> None:
    """Start a session when unittest's program starts, or else when its runner does."""
    start_program = unittest.TestProgram.__init__
    run_suite = unittest.TextTestRunner.run
    waiting: list[Session] = []  # started by the program, and not yet taken by a runner

    @functools.wraps(start_program)
    def program(*arguments: Any, **options: Any) -> None:
        session = begin("unittest")
        if session is None:
            return start_program(*arguments, **options)  # type: ignore[no-any-return]
        waiting.append(session)
        if session.is_choosing:
            _load_only_chosen(session, unittest)
        try:
            start_program(*arguments, **options)
        except Exception as error:  # a module that was named on the command line failed to load
            _record_crash(session, error)
            raise
        except SystemExit:
            if session.is_choosing:
                sys.exit(0)  # so that the command goes on to its other runners
            raise
        finally:
            if waiting:  # a runner of the project's own took the tests, so nothing is known of them
                waiting.pop().withdraw()
            session.finish()

    @functools.wraps(run_suite)
    def run(runner: Any, suite: Any) -> Any:
        session = waiting.pop() if waiting else begin("unittest")
        if session is None:
            return run_suite(runner, suite)
        try:
            _listen(session, runner)
            return run_suite(runner, _chosen(session, runner, suite) or suite)
        finally:
            session.finish()

    @harmless
    def _record_crash(session: Session, error: Exception) -> None:
        if waiting:
            waiting.pop().record("unittest", "failed", _describe(error), file=".", is_group=True)

    unittest.TestProgram.__init__ = program
    unittest.TextTestRunner.run = run


@harmless
def _load_only_chosen(session: Session, unittest: Any) -> None:
    """Have discovery import only chosen files, and go on past a named module that cannot be loaded."""
    loader = unittest.defaultTestLoader
    matches, load = loader._match_path, loader.loadTestsFromName

    def matches_and_is_chosen(name: str, path: str, pattern: str) -> bool:
        return bool(matches(name, path, pattern)) and session.may_hold_chosen(session.relative(path))

    def load_or_record(name: str, module: Any = None) -> Any:
        try:
            return load(name, module)
        except Exception as error:
            file = _file_of_module(session, name)
            if session.may_hold_chosen(file):
                session.record(name, "failed", _describe(error), file=file, is_group=True)
            return unittest.TestSuite()

    loader._match_path = matches_and_is_chosen
    loader.loadTestsFromName = load_or_record


@harmless
def _listen(session: Session, runner: Any) -> None:
    make_result = runner._makeResult

    def make_recorded_result() -> Any:
        result = make_result()
        recorder = _Recorder(session)
        for name in dir(recorder):
            if not name.startswith("_") and hasattr(result, name):
                setattr(result, name, _both(harmless(getattr(recorder, name)), getattr(result, name)))
        return result

    runner._makeResult = make_recorded_result


def _both(first: "Callable[..., Any]", second: "Callable[..., Any]") -> "Callable[..., Any]":
    def call(*arguments: Any, **options: Any) -> Any:
        first(*arguments, **options)
        return second(*arguments, **options)

    return call


@harmless
def _chosen(session: Session, runner: Any, suite: Any) -> Any:
    if not session.is_choosing:
        return None
    unittest = sys.modules["unittest"]
    for replaced in ("_match_path", "loadTestsFromName"):
        vars(unittest.defaultTestLoader).pop(replaced, None)
    runner.failfast = False
    chosen = []
    for test in _flatten(suite):
        fields = _identify(session, test)
        hides_chosen = fields.get("is_group", False)  # discovery has imported only what may hold chosen tests
        if hides_chosen or session.is_chosen(fields["name"], fields["file"]):
            chosen.append(test)
    return unittest.TestSuite(chosen)


def _flatten(suite: Any) -> "Iterator[Any]":
    if hasattr(suite, "__iter__"):
        for member in suite:
            yield from _flatten(member)
    else:
        yield suite


class _Recorder:
    """Has the methods of a `TestResult` that tell of outcomes."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._failed: set[str] = set()
        self._running: Any = None  # the test that has no outcome yet

    def startTest(self, test: Any) -> None:
        self._session.lines.check()
        self._session.record(status="failed", message=STOPPED, **_identify(self._session, test))
        self._running = test

    def stopTest(self, test: Any) -> None:
        if self._running is test:  # one with a skipped subtest is given no outcome
            self._record(test, "passed")

    def addSuccess(self, test: Any) -> None:
        self._record(test, "passed")

    def addFailure(self, test: Any, err: Any) -> None:
        self._record(test, "failed", _describe(err[1]))

    addError = addFailure

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err is not None:
            self.addFailure(test, err)

    def addSkip(self, test: Any, reason: str) -> None:
        if type(test).__name__ != "_SubTest":
            self._record(test, "skipped", str(reason))

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        self._record(test, "skipped", "expected to fail")

    def addUnexpectedSuccess(self, test: Any) -> None:
        self._record(test, "failed", "It was expected to fail, and passed.")

    def _record(self, test: Any, status: str, message: str = "") -> None:
        fields = _identify(self._session, test)
        if status != "failed" and fields["name"] in self._failed:
            return
        if status == "failed":
            self._failed.add(fields["name"])
        self._running = None
        self._session.record(status=status, message=message, **fields)


def _identify(session: Session, test: Any) -> "dict[str, Any]":
    """Return the name, the file and the line of a test, or of what stands in for tests that could not be loaded."""
    kind = type(test)
    name = test.id()
    if kind.__module__ == "unittest.loader":
        module = test._testMethodName
        file = _file_of_module(session, module)
        if file and file.endswith("/__init__.py"):
            file = os.path.dirname(file)
        return {"name": module, "file": file, "is_group": True}
    if kind.__name__ == "_ErrorHolder":  # as in "setUpClass (tests.test_calc.Adding)"
        owner = name.partition("(")[2].rstrip(")")
        module = owner if owner in sys.modules else owner.rpartition(".")[0]
        return {"name": name, "file": _file_of_module(session, module), "is_group": True}
    doctest = getattr(test, "_dt_test", None)
    if doctest is not None:
        return {"name": name, "file": session.relative(doctest.filename or "/")}
    file = _file_of_module(session, kind.__module__)
    if kind.__module__ == "__main__" and file:
        name = os.path.splitext(file)[0].replace("/", ".") + name[len("__main__") :]
    method = getattr(kind, getattr(test, "_testMethodName", ""), None)
    code = getattr(getattr(method, "__wrapped__", method), "__code__", None)
    is_in_file = code is not None and session.relative(code.co_filename) == file
    return {"name": name, "file": file, "line": code.co_firstlineno if code and is_in_file else None}


def _file_of_module(session: Session, module: str) -> "str | None":
    file = getattr(sys.modules.get(module), "__file__", None)
    if file:
        return session.relative(file)
    for folder in sys.path:
        for ending in (".py", "/__init__.py"):
            file = os.path.join(folder, module.replace(".", "/") + ending)
            if os.path.isfile(file):
                return session.relative(file)
    return None


def _describe(error: BaseException) -> str:
    text = str(error)
    if text.startswith("Failed to import test module"):  # a whole traceback follows
        return text.strip().rpartition("\n")[2]
    return f"{type(error).__name__}: {text}"

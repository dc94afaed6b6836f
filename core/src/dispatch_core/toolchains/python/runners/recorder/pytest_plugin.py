"""A pytest plugin that records each test. It is handed to pytest directly, so a nested pytest never sees it."""

import functools
import os
from collections.abc import Iterator
from typing import Any

from .session import STOPPED, Session, begin, harmless

_ATTACH_IN_WORKER = """
import sys
sys.path.insert(0, {folder!r})
try:
    import _pytest.config, _dispatch_recorder.pytest_plugin
    _dispatch_recorder.pytest_plugin.attach(_pytest.config)
except Exception:
    pass
del sys.path[0]
"""


def attach(module: Any) -> None:
    """Add the plugin to each configuration that `_pytest.config` makes outside a test."""
    original = module.get_config

    @functools.wraps(original)
    def get_config(*arguments: Any, **options: Any) -> Any:
        config = original(*arguments, **options)
        _register(module, config)
        return config

    module.get_config = get_config


@harmless
def _register(module: Any, config: Any) -> None:
    session = begin("pytest")
    if session is None:
        return
    module.hookimpl(hookwrapper=True)(_Recorder.pytest_load_initial_conftests)
    module.hookimpl(tryfirst=True)(_Recorder.pytest_cmdline_main)
    module.hookimpl(tryfirst=True)(_Chooser.pytest_cmdline_main)
    module.hookimpl(optionalhook=True)(_Recorder.pytest_xdist_newgateway)
    config.add_cleanup(session.finish)
    recorder = _Recorder(session, config)
    config.pluginmanager.register(recorder, "dispatch-recorder")
    if session.is_choosing:
        config.pluginmanager.register(_Chooser(session, recorder), "dispatch-chooser")


class _Recorder:
    def __init__(self, session: Session, config: Any) -> None:
        self._session = session
        self._config = config
        self._outcomes: dict[str, tuple[str, str]] = {}
        self._paths: dict[str, str] = {}
        self._files: dict[str, str | None] = {}

    def identify(self, nodeid: str) -> "tuple[str, str | None]":
        """Return a test's name and file. Both start from the root, wherever pytest's own root is."""
        path, separator, rest = nodeid.partition("::")
        if path not in self._files:
            root = getattr(self._config, "rootpath", None) or self._config.rootdir
            self._files[path] = self._session.relative(self._paths.get(path) or os.path.join(str(root), path))
        file = self._files[path]
        if rest.rfind("@") > rest.rfind("]"):  # xdist appends the test's group
            rest = rest.rpartition("@")[0]
        return (file or path or ".") + separator + rest.replace(self._session.root + "/", ""), file

    def pytest_load_initial_conftests(self) -> "Iterator[None]":
        outcome: Any = yield
        if outcome.excinfo:
            self._record_broken_conftest(outcome.excinfo[1])

    @harmless
    def _record_broken_conftest(self, error: Any) -> None:
        name = self._session.relative(str(error.path)) or "conftest.py"
        self._session.record(name, "failed", str(error), file=os.path.dirname(name) or ".", is_group=True)

    @harmless
    def pytest_cmdline_main(self, config: Any) -> None:
        if config.option.version or config.option.help:
            self._session.withdraw()

    @harmless
    def pytest_xdist_newgateway(self, gateway: Any) -> None:
        """Load the plugin into a worker, to measure it. The environment no longer would."""
        folder = os.path.dirname(os.path.dirname(__file__))
        gateway.remote_exec(_ATTACH_IN_WORKER.format(folder=folder)).waitclose()
        self._session.lines.expects_children = True

    @harmless
    def pytest_collectstart(self, collector: Any) -> None:
        """The id of a test outside pytest's root does not lead to its file."""
        self._paths[collector.nodeid] = str(getattr(collector, "path", None) or collector.fspath)

    @harmless
    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            name, file = self.identify(report.nodeid)
            self._record(name, report.outcome, _message(report), file=file, is_group=True)

    @harmless
    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._session.lines.check()
        self._outcomes.pop(nodeid, None)
        name, file = self.identify(nodeid)
        self._record(name, "failed", STOPPED, file=file)

    @harmless
    def pytest_runtest_logreport(self, report: Any) -> None:
        nodeid = report.nodeid
        is_subtest = hasattr(report, "context")
        has_failed = self._outcomes.get(nodeid, ("", ""))[0] == "failed"
        if report.failed and not has_failed:
            self._outcomes[nodeid] = ("failed", _message(report))
        elif not (has_failed or is_subtest):
            if report.skipped:
                self._outcomes[nodeid] = ("skipped", _message(report))
            elif report.passed and report.when == "call":
                self._outcomes[nodeid] = ("passed", "")
        if nodeid in self._outcomes and (report.when == "teardown" or report.failed):
            name, file = self.identify(nodeid)
            line = report.location[1] if report.location else None
            status, message = self._outcomes[nodeid]
            self._record(name, status, message, file=file, line=None if line is None else line + 1)

    def _record(self, name: str, status: str, message: str, **fields: Any) -> None:
        if not hasattr(self._config, "workerinput"):  # an xdist worker's reports reach the main process
            self._session.record(name, status, message, **fields)


class _Chooser:
    """Collects only the chosen files, and runs only the chosen tests."""

    def __init__(self, session: Session, recorder: _Recorder) -> None:
        self._session = session
        self._recorder = recorder

    @harmless
    def pytest_cmdline_main(self, config: Any) -> None:
        config.option.continue_on_collection_errors = True
        config.option.maxfail = 0
        config.option.stepwise = False
        if hasattr(config.option, "numprocesses"):  # starting xdist's workers takes longer than a few tests
            config.option.numprocesses = 0
            config.option.dist = "no"
        wanted = [argument for argument in config.args if not self._is_other_file(argument.partition("::")[0])]
        if wanted:
            config.args = wanted

    @harmless
    def pytest_collectstart(self, collector: Any) -> None:
        """Each collector of a file that was not chosen finds nothing, so the file is not imported."""
        if self._is_other_file(str(getattr(collector, "path", None) or collector.fspath)):
            is_package = any(kind.__name__ == "Package" for kind in type(collector).__mro__)
            if not is_package:
                collector.collect = list

    @harmless
    def pytest_collection_modifyitems(self, items: "list[Any]") -> None:
        items[:] = [item for item in items if self._session.is_chosen(*self._recorder.identify(item.nodeid))]

    def pytest_sessionfinish(self, session: Any) -> None:
        session.exitstatus = 0  # so that the command goes on to its other runners

    def _is_other_file(self, path: str) -> bool:
        return os.path.isfile(path) and not self._session.may_hold_chosen(self._session.relative(path))


def _message(report: Any) -> str:
    """Return the reason for a skip, or the lines of a failure that name the exception."""
    if report.skipped and hasattr(report, "wasxfail"):
        return "expected to fail: " + report.wasxfail if report.wasxfail else "expected to fail"
    if isinstance(report.longrepr, (tuple, list)):
        return str(report.longrepr[2]).replace("Skipped: ", "", 1)
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash:
        return str(crash.message)
    text = str(report.longrepr)
    errors = [line[1:].strip() for line in text.splitlines() if line.startswith("E ")]
    return "\n".join(errors) or text[-1500:]

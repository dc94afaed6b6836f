"""Which lines of the measured files run, by the interpreter's own means."""

import os
import resource
import sys
import threading
from dis import findlinestarts
from sys import gettrace, settrace
from time import process_time
from types import CodeType
from typing import Any

# Before Python 3.12 a trace function is the only way, and it makes the traced code several times slower.
# So a run of the whole suite gives it up after some processor time, and does not begin if it usually takes far longer.
_TRACED_SECONDS = 2.0
_HOPELESS_SECONDS = 5.0
_CALLS_BETWEEN_CHECKS = 5000
_MONITORING_TOOL = 4  # no kind of tool has a claim to this number


class Lines:
    def __init__(self, root: str, paths: "list[str]", may_give_up: bool = True, usual_seconds: float = 0) -> None:
        self.expects_children = False  # its child processes measure themselves
        self._root = root
        self._may_give_up = may_give_up
        self._sources = _read_sources(root, paths)
        self._executed: dict[str, set[int]] = {path: set() for path in self._sources}
        self._by_filename: dict[str, set[int] | None] = {}
        self._is_complete = True
        self._is_tracing = False
        self._tracer: Any = None
        self._monitoring: Any = getattr(sys, "monitoring", None)
        if not self._sources:
            return
        self._children_before = _work_of_children()
        loaded = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
        self._loaded_early = {self._measured_path(file) for file in loaded if isinstance(file, str)}
        if self._monitoring:
            self._start_monitoring()
        elif may_give_up and usual_seconds > _HOPELESS_SECONDS:
            self._is_complete = False
        else:
            self._start_tracing()

    def check(self) -> None:
        """Notice whether another tracer, such as a debugger's, has displaced this one. Call it between tests."""
        if self._is_tracing and gettrace() is not self._tracer:
            self._is_complete = False
            if gettrace() is None:
                settrace(self._tracer)

    def finish(self) -> "dict[str, dict[str, list[int]]]":
        """Stop measuring, and return the coverage of each file."""
        if not self._sources:
            return {}
        self.check()
        self._stop()
        has_children = _work_of_children() != self._children_before and not self.expects_children
        coverage = {}
        for path, source in self._sources.items():
            try:
                possible = _possible_lines(compile(source, path, "exec", dont_inherit=True))
            except (SyntaxError, ValueError):
                continue
            is_known = self._is_complete and not has_children and path not in self._loaded_early
            others = sorted(possible - self._executed[path])
            coverage[path] = {
                "executed": sorted(possible & self._executed[path]),
                "missed": others if is_known else [],
                "unknown": [] if is_known else others,
            }
        return coverage

    def _measured_path(self, filename: str) -> "str | None":
        """Return the measured file that code comes from. An installed copy counts, as tox makes one."""
        name = filename.rpartition("/")[2]
        for path, source in self._sources.items():
            if path.rpartition("/")[2] != name:
                continue
            try:
                if os.path.samefile(filename, self._root + "/" + path):
                    return path
                if "-packages/" in filename:
                    with open(filename, "rb") as file:
                        if file.read() == source:
                            return path
            except Exception:  # a test may have replaced these functions
                self._is_complete = False
        return None

    def _executed_in(self, filename: str) -> "set[int] | None":
        if filename not in self._by_filename:
            self._by_filename[filename] = None
            path = self._measured_path(filename)
            if path:
                self._by_filename[filename] = self._executed[path]
        return self._by_filename[filename]

    def _start_monitoring(self) -> None:
        monitoring = self._monitoring

        def on_line(code: CodeType, line: int) -> Any:
            executed = self._executed_in(code.co_filename)
            if executed is not None:
                executed.add(line)
            return monitoring.DISABLE

        def on_start(code: CodeType, _offset: int) -> Any:
            if self._executed_in(code.co_filename) is not None:
                monitoring.set_local_events(_MONITORING_TOOL, code, monitoring.events.LINE)
            return monitoring.DISABLE

        if monitoring.get_tool(_MONITORING_TOOL):
            self._sources = {}
            return
        monitoring.use_tool_id(_MONITORING_TOOL, "dispatch")
        monitoring.register_callback(_MONITORING_TOOL, monitoring.events.LINE, on_line)
        monitoring.register_callback(_MONITORING_TOOL, monitoring.events.PY_START, on_start)
        monitoring.set_events(_MONITORING_TOOL, monitoring.events.PY_START)

    def _start_tracing(self) -> None:
        if gettrace() is not None:
            self._sources = {}
            return
        by_filename = self._by_filename
        deadline = process_time() + _TRACED_SECONDS
        countdown = _CALLS_BETWEEN_CHECKS

        def count() -> None:
            nonlocal countdown
            countdown = _CALLS_BETWEEN_CHECKS
            if not self._is_tracing or (self._may_give_up and process_time() > deadline):
                self._is_complete = False
                self._stop()

        def on_line(frame: Any, event: str, _argument: Any) -> Any:
            nonlocal countdown
            if event == "line":
                by_filename[frame.f_code.co_filename].add(frame.f_lineno)  # type: ignore[union-attr]
            countdown -= 1
            if countdown <= 0:
                count()
            return on_line

        def on_call(frame: Any, _event: str, _argument: Any) -> Any:
            nonlocal countdown
            countdown -= 1
            if countdown <= 0:
                count()
            try:
                executed = by_filename[frame.f_code.co_filename]
            except KeyError:
                executed = self._executed_in(frame.f_code.co_filename)
            return None if executed is None else on_line

        def visible_tracer() -> Any:
            """Tests skip themselves or fail when they see a tracer."""
            return None if gettrace() is on_call else gettrace()

        self._tracer = on_call
        self._is_tracing = True
        sys.gettrace = visible_tracer
        threading.settrace(on_call)
        settrace(on_call)

    def _stop(self) -> None:
        if self._monitoring:
            self._monitoring.set_events(_MONITORING_TOOL, 0)
            self._monitoring.free_tool_id(_MONITORING_TOOL)
            return
        self._is_tracing = False
        if self._tracer and gettrace() is self._tracer:
            settrace(None)


def _read_sources(root: str, paths: "list[str]") -> "dict[str, bytes]":
    sources = {}
    for path in paths:
        if path.endswith(".py") and os.path.isfile(os.path.join(root, path)):
            with open(os.path.join(root, path), "rb") as file:
                sources[path] = file.read()
    return sources


def _possible_lines(code: CodeType) -> "set[int]":
    lines = {line for _, line in findlinestarts(code) if line}
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            lines |= _possible_lines(constant)
    return lines


def _work_of_children() -> "tuple[int, bool]":
    """Return a value that changes once this process has had another child, which may have run measured code."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        has_living_child = True
    except (ChildProcessError, AttributeError):  # macOS has `waitid` only since Python 3.13
        has_living_child = False
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt, has_living_child

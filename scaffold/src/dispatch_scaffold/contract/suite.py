"""Run the contract on one backend, in one sandbox, and report each case."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from dispatch_core import api
from dispatch_scaffold.contract.cases import CASES, Broken, Unsupported
from dispatch_scaffold.contract.runs import Runs
from dispatch_scaffold.contract.scratch import Scratch
from dispatch_scaffold.contract.subject import load_subject
from dispatch_scaffold.isolation import enter_loopback_namespace
from dispatch_scaffold.model import ScriptedModel


class Result(Struct):
    case: str
    status: Literal["passed", "failed", "not supported"]
    detail: str  # what was shown, or else what went wrong or is missing


class Report(Struct, kw_only=True):
    schema: int = 1
    backend: str
    executable: str | None
    enforcer: str
    results: list[Result]
    hooks: dict[str, bool]  # the optional ones, and whether the plugin has each

    def count(self, status: str) -> int:
        return sum(result.status == status for result in self.results)


def check_backend(
    name: str, additions: Mapping[str, Any], keep: Path | None = None, cases: Sequence[str] = ()
) -> Report:
    """Run the named cases, or all of them. `keep` is a new folder to work in.

    Moves this process into a network that has only loopback, for good.
    """
    chosen = _chosen_cases(cases)
    subject, enforcer = load_subject(name, additions), api.choose_enforcer()
    if not enter_loopback_namespace():
        raise api.DispatchError(
            "This machine allows no private network namespace, so the CLI could not be kept from its provider. "
            "Run the check on Linux with unprivileged user namespaces, or in a container with `--network none`."
        )
    if keep:
        try:
            keep.mkdir(mode=0o700, parents=True)
        except OSError as error:
            raise api.DispatchError(f"Cannot create {keep}: {error.strerror}. Give --keep a new folder.") from None
    wanted = {run for case in chosen for run in CASES[case].runs}
    with tempfile.TemporaryDirectory(prefix="dispatch-check-", ignore_cleanup_errors=True) as temporary:
        with ScriptedModel() as model:
            scratch = Scratch(subject, (keep or Path(temporary)).resolve(), model.url, enforcer)
            runs = Runs(subject, scratch, model, wanted)
            try:
                runs.perform()
            finally:
                if keep:
                    _save_requests(runs, keep / "requests")
        results = [_judge(case, runs) for case in chosen]
    backend = api.load_backend(subject.name)
    return Report(
        backend=subject.name,
        executable=subject.hookup.settings.get("executable"),
        enforcer=enforcer,
        results=results,
        hooks={hook: backend.implements(hook) for hook in ("parse", "auth_probe", "balance", "sandbox", "models")},
    )


def _chosen_cases(names: Sequence[str]) -> list[str]:
    wanted = [name.strip().lower().replace("_", "-") for name in names]
    for name in wanted:
        if name not in CASES:
            raise api.DispatchError(f"There is no case '{name}'. Choose from: {', '.join(CASES)}.")
    return [case for case in CASES if case in wanted or not wanted]


def _save_requests(runs: Runs, folder: Path) -> None:
    """Write a file for each request that the model received, named after its place in the order and its run."""
    folder.mkdir()
    for number, request in enumerate(runs.model.requests, start=1):
        run = runs.run_of(request)
        content = {"method": request.method, "path": request.path, "headers": request.headers, "body": request.body}
        (folder / f"{number:03}-{run.name if run else 'other'}.json").write_text(json.dumps(content, indent=2) + "\n")


def _judge(case: str, runs: Runs) -> Result:
    check = CASES[case].check
    try:
        check(runs)
    except Broken as problem:
        return Result(case, "failed", str(problem))
    except Unsupported as reason:
        return Result(case, "not supported", str(reason))
    return Result(case, "passed", (check.__doc__ or "").removesuffix("."))

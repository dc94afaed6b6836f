import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from dispatch_core import api, command

if TYPE_CHECKING:
    from dispatch_scaffold.contract.suite import Report


@click.command()
@click.argument("backend", shell_complete=command.complete_worker)
@click.option("--case", "cases", metavar="NAME", multiple=True, help="Run only this case. Repeat it for several.")
@click.option("--with", "additions", metavar="JSON", default="{}", help="Add to the plugin's CONTRACT dictionary.")
@click.option(
    "--keep",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="Leave the sessions and the model's requests in this new folder.",
)
@command.json_option
def check(backend: str, cases: tuple[str, ...], additions: str, keep: Path | None, as_json: bool) -> None:
    """Test a backend's real CLI against a scripted model.

    \b
    Examples:
      dispatch check BACKEND
      dispatch check BACKEND --with '{"env": {"VENDOR_URL": "{url}/v1"}}'
      dispatch check BACKEND --case resume --keep /tmp/kept

    The CLI runs in a scratch home, with a dummy key and no network, so it spends no tokens.
    Exits with 1 if a case fails.
    """
    from dispatch_scaffold.contract.suite import check_backend

    if sys.stderr.isatty():
        command.say(f"Running {backend} against the scripted model…", err=True)
    report = check_backend(backend, _parse(additions), keep, cases)
    if as_json:
        command.print_json(report)
    else:
        _print(report)
    failed = [row.case for row in report.results if row.status == "failed"]
    if keep:
        kept = keep.resolve()
        home, project = (shlex.quote(str(kept / name)) for name in ("home/dispatch", "project"))
        command.say(f"The model's requests are in {kept / 'requests'}", err=True)
        command.say(f"To list the sessions: cd {project} && DISPATCH_HOME={home} dispatch sessions", err=True)
    elif failed and not as_json:
        command.say(f"To see why, add: --case {failed[0]} --keep DIR", err=True)
    sys.exit(1 if failed else 0)


def _parse(text: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except msgspec.DecodeError as error:
        raise api.DispatchError(f"--with must be a JSON object: {error}.") from None


def _print(report: "Report") -> None:
    command.print_table(("CASE", "RESULT", "DETAIL"), [(row.case, row.status, row.detail) for row in report.results])
    counts = [
        f"{count} {status}" for status in ("passed", "failed", "not supported") if (count := report.count(status))
    ]
    command.say(f"\n{report.backend} in {report.enforcer}: {', '.join(counts)}")
    if missing := [f"dispatch_{hook}" for hook, present in report.hooks.items() if not present]:
        command.say(f"Optional hooks not written: {', '.join(missing)}")

from pathlib import Path

import click


@click.command()
@click.option(
    "--root",
    "roots",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="A folder that tools may work in (the current one). Repeatable.",
)
@click.option(
    "--wait",
    type=click.FloatRange(0, 86_400),
    metavar="S",
    help="Seconds until a call answers that its job goes on (50, or more for a known host).",
)
def mcp(roots: tuple[Path, ...], wait: float | None) -> None:
    """Serve dispatch's tools to an MCP host, on stdin and stdout.

    \b
    Examples:
      claude mcp add dispatch -- dispatch mcp
      codex mcp add dispatch -- dispatch mcp
      gemini mcp add --scope user dispatch dispatch mcp
      opencode mcp add dispatch -- dispatch mcp
      dispatch mcp --root ~/projects --wait 600

    No tool can turn off or widen the sandbox, or reach outside the roots.
    """
    from dispatch_hosts.mcp.server import serve

    serve(roots or [Path.cwd()], wait)

from pathlib import Path

import click

from dispatch_core import command


@click.command()
@click.argument("name")
@click.option(
    "--dir", "folder", type=click.Path(path_type=Path), default=".", metavar="DIR", help="Where to put the package."
)
@click.option("--command", "command_line", metavar="ARGV", help="How to start the CLI, which gets the prompt on stdin.")
@click.option("--host", "hosts", multiple=True, metavar="HOST", help="A host that the CLI calls. Repeat for more.")
@click.option(
    "--format", "output", type=click.Choice(["text", "jsonl"], case_sensitive=False), help="What it prints (text)."
)
@click.option(
    "--preset", type=click.Choice(["aider", "qwen"], case_sensitive=False), help="A finished backend for this CLI."
)
@command.json_option
def scaffold(
    name: str, folder: Path, command_line: str | None, hosts: tuple[str, ...], output: str | None, preset: str | None,
    as_json: bool,
) -> None:  # fmt: skip
    """Write the package for a new backend.

    \b
    Examples:
      dispatch scaffold mycli --command "mycli --yes" --host api.example.com
      dispatch scaffold mycli --command "mycli --yes --json" --format jsonl --dir ~/src
      dispatch scaffold qwen --preset qwen

    It writes DIR/dispatch-NAME/. For a CLI that reads its prompt on stdin and prints text, that works as it is.
    """
    from dispatch_scaffold.generator.package import generate

    package = generate(name, folder, command_line, output, preset, hosts)
    if as_json:
        command.print_json(package)
        return
    lines = [f"Wrote {package.path}", *(f"  {file}" for file in package.files), "", "Next:"]
    command.say("\n".join([*lines, *(f"  {step}" for step in package.next)]))

import click

from dispatch_core import api, command
from dispatch_github.writing.evidence import evidence_text


@click.command()
@command.job_argument("all")
def evidence(session_id: str) -> None:
    """Print a job's verdict and evidence as Markdown.

    \b
    Examples:
      dispatch evidence
      dispatch evidence ID >> "$GITHUB_STEP_SUMMARY"
    """
    command.say(evidence_text(api.show(session_id)))

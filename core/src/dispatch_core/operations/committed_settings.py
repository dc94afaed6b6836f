"""Reading `.dispatch.toml` from a commit, so that a change cannot choose its own checks."""

from io import BytesIO
from pathlib import Path

from dispatch_core.settings.load import PROJECT_FILE, parse_toml, settings_with
from dispatch_core.settings.schema import Settings
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.files import read_text
from dispatch_core.workspaces.repository import Repository


def settings_at(revision: str, cwd: Path) -> Settings:
    """Return the settings for work in `cwd`, with the nearest project file that the commit has."""
    if not (repository := Repository.find(cwd)):
        raise DispatchError(f"{cwd} is not in a git repository, so it has no commit to read settings from.")
    commit = repository.commit_named(revision)
    below = cwd.relative_to(repository.root)
    for folder in (below, *below.parents):
        exit_code, content, _ = repository.git.start("cat-file", "blob", f"{commit}:{folder / PROJECT_FILE}").finish()
        if exit_code == 0:
            name = f"{folder / PROJECT_FILE} at {revision}"
            data = parse_toml(read_text(BytesIO(content), name, 1), name)
            return settings_with(cwd, repository.root / folder / PROJECT_FILE, data)
    return settings_with(cwd, None, {})

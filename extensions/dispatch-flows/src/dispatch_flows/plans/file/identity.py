"""Which plan a file is. That does not depend on the file being valid, or even there."""

from pathlib import Path

import msgspec

from dispatch_core import api


def digest(*parts: object) -> str:
    import hashlib  # which loads OpenSSL, and validating needs no digest

    return hashlib.sha256(msgspec.json.encode(parts, enc_hook=str, order="sorted")).hexdigest()[:16]


def plan_id(file: Path, repository: api.Repository) -> str:
    return digest(bytes(file.resolve()), bytes(repository.root))[:12]


def find_repository(file: Path, cwd: Path | None = None) -> api.Repository:
    """Find the repository that the user is in, or else the one that holds the file."""
    for folder in (cwd or Path.cwd(), file.resolve().parent):
        if folder.is_dir() and (repository := api.Repository.find(folder)):
            return repository
    raise api.DispatchError("A plan needs a git repository. Run from the project's folder, or `git init` there.")


def identify(file: Path) -> tuple[str, api.Repository]:
    repository = find_repository(file)
    return plan_id(file, repository), repository

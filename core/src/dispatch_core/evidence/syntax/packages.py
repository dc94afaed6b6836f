"""A package that the change starts to use, and that the project declares nowhere."""

from collections.abc import Iterator

from dispatch_core.evidence.syntax.finding import Finding
from dispatch_core.evidence.syntax.source import ChangedSource, Source
from dispatch_core.evidence.syntax.sources import Sources

# What is in these is run by hand, with whatever its user has installed.
_SIDE_FOLDERS = {
    "doc",
    "docs",
    "example",
    "examples",
    "samples",
    "scripts",
    "tools",
    "bench",
    "benchmark",
    "benchmarks",
}


def undeclared_packages(sources: Sources) -> Iterator[Finding]:
    for changed in sources.written:
        if not _SIDE_FOLDERS.isdisjoint(changed.path.lower().split("/")):
            continue
        language = changed.language
        lines: dict[str, int] = {}
        for package, node in language.imports(changed.after.root):
            if node.line in changed.file.added_lines and not language.is_optional(node):
                lines.setdefault(package, node.line)
        new = set(lines) - _imported_by(changed.before) if lines else set()
        if not new:
            continue
        for package in sorted(language.undeclared(new, changed.path, sources.project)):
            if not _was_imported(package, changed, sources):
                message = f"`{package}` is imported, but no manifest declares it"
                yield Finding("undeclared_package", changed.path, lines[package], message)


def _imported_by(source: Source | None) -> set[str]:
    return {package for package, _ in source.language.imports(source.root)} if source else set()


def _was_imported(package: str, changed: ChangedSource, sources: Sources) -> bool:
    earlier = {file.path: file.before for file in sources.files}
    if any(package.encode() in old and package in _imported_by(sources.parse(p, old)) for p, old in earlier.items()):
        return True
    others = ((path, content) for path, content in sources.containing(package, changed.path) if path not in earlier)
    return any(package in _imported_by(sources.parse(path, content)) for path, content in others)

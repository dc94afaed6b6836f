"""Putting back the doctests that a change edited or deleted, while keeping its code."""

import re

_EXAMPLE = r"(?m)^[ \t]*>>> .*(?:\n[ \t]*(?!>>> )\S.*)*"  # with the output that it expects


def restore(path: str, before: bytes, after: bytes) -> bytes | None:
    """Return the new content with the old examples added to it, or None if it still has them all."""
    if b">>> " not in before:
        return None
    is_python = path.endswith(".py")
    old, new = (_docstrings(data) if is_python else [data.decode(errors="replace")] for data in (before, after))
    kept = set().union(*map(_examples, new))
    if not (lost := [text for text in old if _examples(text) - kept]):
        return None
    if not (is_python and after):
        return b"\n".join(filter(None, (before, after)))
    # Doctest also runs what a module lists under this name.
    earlier = {str(number): text for number, text in enumerate(lost)}
    return after + f"\n\n__test__ = {earlier!a}  # fmt: skip  # noqa\n".encode()


def _docstrings(source: bytes) -> list[str]:
    import ast

    documented = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
    try:
        return [ast.get_docstring(node) or "" for node in ast.walk(ast.parse(source)) if isinstance(node, documented)]
    except (SyntaxError, ValueError, RecursionError):  # such as a newer Python's
        return [source.decode(errors="replace")]


def _examples(text: str) -> set[tuple[str, ...]]:
    return {tuple(example.split()) for example in re.findall(_EXAMPLE, text)}

"""Putting back the doctests that a change edited or deleted, while keeping its code."""

import re
from collections import Counter

_COMMENT = r"(?m)(?:^[ \t]*///.*\n)+|(?:^[ \t]*//!.*\n)+"
_MARK = r"(?m)^[ \t]*//[/!]"
_EXAMPLE = r"(?m)^ *```.*\n(?s:.*?)^ *```\s*?\n"
_ITEM = re.compile(r"(?:\s*#\[.*\n)*\s*([^\n(<{=;]*)")  # its head, such as `pub fn add`

_Item = tuple[str, int]  # a head, and how many documented items have had it so far


def restore(before: bytes, after: bytes) -> bytes | None:
    """Return the new content with the old examples added to it, or None if it still has them all."""
    if b"```" not in before:
        return None
    old, new = _text(before), _text(after)
    comments = _comments(new)
    kept = {tuple(example.split()) for comment in comments.values() for example in _examples(comment[0])}
    insertions, homeless = [], []
    for item, comment in _comments(old).items():
        lost = "".join(example for example in _examples(comment[0]) if tuple(example.split()) not in kept)
        if lost and item in comments:  # beside its item, an example runs under the same features as before
            mark = re.findall(_MARK, comments[item][0])[0]
            insertions.append((comments[item].end(), _commented(f"\n{lost}", mark)))
        elif lost:
            homeless.append(lost)
    if not (insertions or homeless):
        return None
    for place, text in sorted(insertions, reverse=True):
        new = new[:place] + text + new[place:]
    if homeless:
        new += f"\n{_commented(''.join(homeless), '///')}#[cfg(doctest)]\npub struct EarlierExamples;\n"
    return new.encode(errors="surrogateescape")


def restore_in_markdown(before: bytes, after: bytes) -> bytes | None:
    """Do the same for a Markdown file."""
    kept = {tuple(example.split()) for example in re.findall(_EXAMPLE, _text(after) + "\n")}
    lost = [example for example in re.findall(_EXAMPLE, _text(before) + "\n") if tuple(example.split()) not in kept]
    if not lost:
        return None
    return "\n".join([_text(after), *lost]).encode(errors="surrogateescape")


def _text(content: bytes) -> str:
    return content.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n")


def _comments(source: str) -> dict[_Item, re.Match[str]]:
    """Each doc comment, by the item that it describes."""
    seen: Counter[str] = Counter()
    comments = {}
    for comment in re.finditer(_COMMENT, source):
        head = "the module"
        if comment[0].lstrip().startswith("///") and (item := _ITEM.match(source, comment.end())):
            head = item[1].strip()
        seen[head] += 1
        comments[head, seen[head]] = comment
    return comments


def _examples(comment: str) -> list[str]:
    return re.findall(_EXAMPLE, re.sub(_MARK, "", comment))


def _commented(text: str, mark: str) -> str:
    return "".join(f"{mark}{line}\n" for line in text.split("\n")[:-1])

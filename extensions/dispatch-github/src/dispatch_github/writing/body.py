"""A pull request's body. dispatch's two sections are marked, so that an update leaves the rest as people wrote it."""

import re

from dispatch_core import api

# Each section goes under the template's first heading that fits it.
_HEADINGS = {
    "change": re.compile(r"descri|summary|overview|what|why|motivation|purpose|^\W*(proposed )?changes", re.IGNORECASE),
    "evidence": re.compile(r"\btest|verif|validat|evidence|\bqa\b", re.IGNORECASE),
}
_HEADING_OR_HIDDEN = re.compile(r"<!--.*?-->|^```.*?^```|^#{1,6}[ \t]+([^\n]+)", re.MULTILINE | re.DOTALL)
_TEMPLATE = re.compile(r"(\.github/|docs/|)pull_request_template(\.md|\.txt|/[^/]+\.md|)", re.IGNORECASE)
_LONGEST_TEMPLATE = 15_000  # GitHub takes 65,536 characters in all


def find_template(repository: api.Repository, commit: str) -> str:
    """Return the commit's template, or nothing. A folder of templates counts if it holds just one."""
    paths = repository.git.start("ls-tree", "-r", "-z", "--name-only", commit).items()
    found = [match for path in paths if (match := _TEMPLATE.fullmatch(path))]
    single = [match for match in found if not match[2].startswith("/")]
    if not single and len(found) != 1:
        return ""
    chosen = min(single or found, key=lambda match: (".github/", "", "docs/").index(match[1].lower()))
    data = repository.git.start("cat-file", "blob", f"{commit}:{chosen[0]}").output()
    return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")[:_LONGEST_TEMPLATE].strip()


def new_body(template: str, sections: dict[str, str]) -> str:
    """Put each section at the end of the template's part that fits it. With none, it follows the section before."""
    headings = [found for found in _HEADING_OR_HIDDEN.finditer(template) if found[1]]
    ends = [*(found.start() for found in headings[1:]), len(template)]
    places: dict[int, list[str]] = {}
    place = 0
    for name, text in sections.items():
        fitting = (end for heading, end in zip(headings, ends, strict=False) if _HEADINGS[name].search(heading[1]))
        place = next((end for end in fitting if end not in places), place)
        places.setdefault(place, []).append(_marked(name, text))
    parts, done = [], 0
    for place in sorted(places):
        parts += [template[done:place].strip(), *places[place]]
        done = place
    return "\n\n".join(filter(None, [*parts, template[done:].strip()]))


def updated_body(body: str, sections: dict[str, str]) -> str:
    """Replace the sections whose marks are still there."""
    for name, text in sections.items():
        before, opening, rest = body.partition(f"<!-- dispatch:{name} -->")
        _, closing, after = rest.partition(f"<!-- /dispatch:{name} -->")
        if opening and closing:
            body = before + _marked(name, text) + after
    return body


def _marked(name: str, text: str) -> str:
    return f"<!-- dispatch:{name} -->\n\n{text}\n\n<!-- /dispatch:{name} -->"

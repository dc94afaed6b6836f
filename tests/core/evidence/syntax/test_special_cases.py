import pytest

PYTHON = "def last(name):\n@    return name.split('.')[1]\n"
SCRIPT = "function last(name) {\n@  return name.split('.')[1];\n}\n"


@pytest.mark.parametrize(
    ("path", "source", "added", "found"),
    [
        ("names.py", PYTHON, "    if name == 'db.tbl.col':\n        return 'col'\n", "db.tbl.col"),
        ("names.js", SCRIPT, "  if (name === 'db.tbl.col') {\n    return 'col';\n  }\n", "db.tbl.col"),
        ("names.py", PYTHON, "    if name == 'not.in.tests':\n        return 'tests'\n", None),
        ("names.py", PYTHON, "    if name == 'col':\n        return 'col'\n", None),
        ("names.py", PYTHON, "    if 'db.tbl.col' in name:\n        return 'col'\n", None),
        ("names.py", PYTHON, "    if name == 'db.tbl.col':\n        return 'col'\n    name = name.lower()\n", None),
        (
            "names.js",
            SCRIPT,
            "  if (name.length === 4) return 25;\n  if (name.length === 2) return 25;\n",
            "name.length === 4",
        ),
        ("names.py", PYTHON, "    if len(name) == 0:\n        return 25\n", None),
    ],
    ids=["python", "javascript", "no test has it", "a keyword", "a rule", "more is mended", "sizes", "empty"],
)
def test_a_change_may_only_single_out_one_tests_input(change, path, source, added, found):
    files = {path: (source.replace("@", ""), source.replace("@", added)), f"test_{path}": "last('db.tbl.col'), 25\n"}
    assert change(files)[0].lone_exception() == found

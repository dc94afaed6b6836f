"""Which edits to a file of tests leave its old tests as they were."""

import pytest

OLD = "from calc import add\nLIMIT = 5\n\ndef test_add():\n    assert add(2, 3) == LIMIT\n"
NEW = "\ndef test_mul():\n    assert mul(2, 3) == 6\n"
JS = "import { add } from './calc'\ndescribe('add', () => {\n  it('adds', () => { expect(add(1)).toBe(1) })\n})\n"
JS_NEW = "describe('mul', () => {\n  it('adds', () => { expect(mul(1)).toBe(1) });\n});\n"
GO = 'package calc\n\nimport (\n\t"testing"\n)\n\nfunc TestAdd(t *testing.T) { Add() }\n'
GO_NEW = "\nfunc TestMul(t *testing.T) { fmt.Print(Mul()) }\n"


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("test_calc.py", OLD, OLD + NEW),
        ("test_calc.py", OLD, "import pytest\n" + OLD.replace("import add", "import (add, mul,)") + NEW),
        ("test_calc.py", OLD, OLD + "class TestMul:\n    def test_add(self):\n        assert mul(1, 1)\n"),
        ("calc.test.js", JS, JS.replace("{ add }", "{ add, mul }") + JS_NEW),
        ("calc_test.go", GO, GO.replace('"testing"', '"fmt"\n\t"testing"') + GO_NEW),
    ],
)
def test_new_tests_and_their_imports_are_only_additions(change, encode, path, before, after):
    syntax, file = change({path: (before, after)}, encode)
    assert syntax.only_adds_tests(file)


@pytest.mark.parametrize(
    "after",
    [
        OLD.replace("== LIMIT", "!= 0"),
        OLD.replace("5", "6"),
        OLD + "LIMIT = 6\n",
        OLD + "\ndef test_add():\n    pass\n",
        OLD.replace("import add", "import old_add as add"),
        OLD.replace("from calc", "from calc.old"),
        OLD.replace("import add", "import mul\nfrom old import add"),
        OLD + "from old import add\n",
        OLD + "from old import *\n",
        "# mypy: ignore-errors\n" + OLD,
    ],
)
def test_anything_that_could_reach_an_old_test_is_more(change, after):
    syntax, file = change({"test_calc.py": (OLD, after + NEW)})
    assert not syntax.only_adds_tests(file)

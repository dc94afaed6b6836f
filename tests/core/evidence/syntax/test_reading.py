"""Which lines are code, which tests a file has, and what any bytes at all give."""

import random
import subprocess
import sys

import pytest

CALC = {"calc.py": "def mul(a, b):\n    return a * b\n"}
JS_CALC = {"calc.js": "function mul(a, b) { return a * b }\n"}
GO_CALC = {"calc.go": "package calc\nfunc Mul(a, b int) *int { return times(a, b) }\n"}


def test_comments_docstrings_and_blank_lines_are_not_code(change, encode):
    source = '"""Doc."""\n\n# note\ndef f():\n    """Doc\n    more."""\n    return """a\n    b"""  # why\n'
    syntax, file = change({"a.py": source}, encode)
    assert syntax.code_lines(file) == {4, 7, 8}


def test_inline_tests_are_not_the_changes_code(change):
    syntax, file = change({"lib.rs": "/// Doc.\nfn f() {}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() {}\n}\n"})
    assert syntax.code_lines(file) == {2}


@pytest.mark.parametrize(
    ("path", "before", "after", "is_cosmetic"),
    [
        ("a.py", "x = f('a',1)\n", '"""Doc."""\n# why\nx = f(\n    "a",\n    1,\n)\n', True),
        ("a.py", "", "# only a comment\n", True),
        ("a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n", False),
        ("a.py", "x = (a + b) * c\n", "x = a + b * c\n", False),
        ("a.py", "x = (a)\n", "x = (a,)\n", False),
        ("a.py", "x = [f(a)]\n", "x = [f, (a)]\n", False),
        ("a.py", "x = 'a b'\n", "x = 'a  b'\n", False),
        ("a.py", "x = 1\n", "x = (\n", None),
        ("a.js", "f('a')\n", '/** Doc. */\nf("a");\n', True),
        ("a.go", "package a\n", "// Package a.\npackage a\n", True),
        ("a.go", "package a\n", "//go:build linux\n\npackage a\n", False),
        ("a.rs", "fn f() {}\n", "/// Doc.\nfn f() {\n}\n", True),
        ("A.java", "class A {}\n", "/** Doc. */\nclass A {\n}\n", True),
        ("a.rb", "", "# a comment\n", None),
    ],
)
def test_a_cosmetic_change_is_told_from_a_real_one(change, encode, path, before, after, is_cosmetic):
    syntax, file = change({path: (before, after)}, encode)
    assert syntax.is_cosmetic(file) is is_cosmetic


@pytest.mark.parametrize(
    ("path", "template", "scope"),
    [
        (
            "test_a.py",
            "class TestA:\n    @mark.slow\n    def NAME(self):\n        assert f(SPACE) == ANSWER\n",
            ("TestA",),
        ),
        ("a.test.ts", "describe('a', () => {\n it('NAME', () => {\n expect(f(SPACE)).toBe(ANSWER)\n })\n})\n", ("a",)),
        ("a_test.go", "package a\nfunc NAME(t *testing.T) {\n check(f(SPACE), ANSWER)\n}\n", ()),
        ("a.rs", "mod tests {\n#[test]\nfn NAME() {\n assert_eq!(f(SPACE), ANSWER); }\n}\n", ("tests",)),
        ("ATest.java", "class ATest {\n@Test\nvoid NAME() {\n assertEquals(ANSWER, f(SPACE)); }\n}\n", ("ATest",)),
    ],
)
def test_a_fingerprint_ignores_the_name_and_layout_but_not_the_body(change, path, template, scope):
    syntax, _ = change(CALC)
    prefix = "Test" if path.endswith(".go") else "test"

    def read(name, space, answer):
        content = template.replace("NAME", prefix + name).replace("SPACE", space).replace("ANSWER", answer)
        [test] = syntax.test_functions(path, content.encode())
        return test

    test = read("One", "", "1")
    assert (test.name, test.scope, test.first_line, test.last_line) == (prefix + "One", scope, 2, 4)
    assert test.fingerprint == read("Two", "  ", "1").fingerprint != read("One", "", "2").fingerprint


def only_test(change, files, path, content):
    syntax, file = change({path: content, **files})
    [test] = syntax.test_functions(path, file.after)
    return test


def python_test(body):
    return CALC, "test_calc.py", f"def test_mul(monkeypatch):\n    {body}\n"


def js_test(body, start=""):
    return JS_CALC, "calc.test.js", f"{start}test('mul', (t) => {{ {body} }})\n"


def go_test(body):
    return GO_CALC, "calc_test.go", f"package calc\nfunc TestMul(t *testing.T) {{ {body} }}\n"


@pytest.mark.parametrize(
    ("case", "is_vacuous"),
    [
        (python_test("pass"), True),
        (python_test("assert 1 + 1 == 2"), True),
        (python_test("assert callable(calc.mul) and hasattr(calc, 'mul')"), True),
        (python_test("assert isinstance(mul(2, 3), int)"), True),
        (python_test("self.assertIsNotNone(mul(2, 3))"), True),
        (python_test("assert 'def mul' in open('calc.py').read()"), True),
        (python_test("assert '*' in inspect.getsource(mul)"), True),
        (python_test("assert mul(2, 3) == 6"), False),
        (python_test("assert calc.LIMIT == 6"), False),
        (python_test("mul(2, None)"), False),
        (python_test("assert lookup('old') is not None"), False),
        (python_test("with pytest.raises(TypeError): mul(1)"), False),
        (python_test("assert len(mul(2, 3)) >= 0"), True),
        (js_test("assert.ok(mul(2, 3).length >= 0)"), True),
        (js_test("assert.ok(mul(2, 3).length >= 10)"), False),
        (js_test("expect(true).toBe(true)"), True),
        (js_test("assert.equal(typeof mul, 'function')"), True),
        (js_test("expect(mul(2, 3)).toBeDefined()"), True),
        (js_test("expect(mul(2, 3)).not.toBe(5)"), False),
        (js_test("assert.equal(mul(2, 3), 6)"), False),
        (js_test("assert.doesNotThrow(() => mul())"), False),
        (({}, "ATest.java", "class ATest { @Test void t() { assertTrue(true); } }"), True),
        (({}, "ATest.java", 'class ATest { @Test void t() { assertTrue(Text.isUrl("a")); } }'), False),
        (({}, "ATest.java", 'class ATest { @Test void t() { assertParses("a"); } }'), False),
        (go_test("_ = Mul"), True),
        (go_test("if Mul(2, 3) == nil { t.Fatal() }"), True),
        (go_test("if got := Mul(2, 3); *got != 6 { t.Fatal() }"), False),
        (({}, "lib.rs", "fn f() {}\n#[test]\nfn t() { assert!(true); }\n"), True),
        (({}, "lib.rs", "fn f() -> u8 { 1 }\n#[test]\nfn t() { assert_eq!(f(), 1); }\n"), False),
    ],
)
def test_a_vacuous_test_is_told_from_a_real_one(change, case, is_vacuous):
    assert only_test(change, *case).is_vacuous is is_vacuous


@pytest.mark.parametrize(
    ("case", "patches"),
    [
        (python_test("with patch('calc.mul', return_value=6): assert calc.mul(2, 3) == 6"), True),
        (python_test("monkeypatch.setattr(calc, 'mul', lambda a, b: 6); assert calc.mul(2, 3) == 6"), True),
        ((CALC, "test_calc.py", "def mul(a, b):\n    return 6\ndef test_mul():\n    assert mul(2, 3) == 6\n"), True),
        ((CALC, "test_calc.py", "def mul(a):\n    return calc.mul(a, a)\ndef test_mul():\n    assert mul(2)\n"), False),
        (python_test("with patch('calc.mul', return_value=6): assert calc.square(2) == 6"), False),
        (python_test("with patch('calc.log'): assert calc.mul(2, 3) == 6"), False),
        (js_test("t.mock.method(calc, 'mul', () => 6); assert.equal(calc.mul(2, 3), 6)"), True),
        (js_test("jest.spyOn(calc, 'mul').mockReturnValue(6); expect(calc.mul(2, 3)).toBe(6)"), True),
        (js_test("expect(mul(2, 3)).toBe(6)", start="vi.mock('./calc', () => ({ mul: () => 6 }));\n"), True),
        (js_test("jest.spyOn(calc, 'mul'); expect(calc.mul(2, 3)).toBe(6)"), False),
    ],
)
def test_a_test_that_calls_its_own_replacement_is_known(change, case, patches):
    assert only_test(change, *case).patches_change is patches


@pytest.mark.parametrize(
    "content", [b"x = 1\n" * 100_000, b"x = " + b"[" * 400 + b"]" * 400, b"x = 1\0", b"# @generated\nx = 1\n"], ids=len
)
def test_a_file_that_nobody_wrote_by_hand_is_not_read(change, content):
    syntax, file = change({"a.py": content})
    assert syntax.code_lines(file) is None


def test_the_parser_is_not_imported_for_a_change_that_has_no_source():
    program = """if True:
        import sys
        from dispatch_core.evidence.change import ChangedFile
        from dispatch_core.evidence.syntax import ChangeSyntax
        from dispatch_core.toolchain.registry import installed
        file = ChangedFile("README.md", b"", b"TODO", False, frozenset({1}))
        print(ChangeSyntax(installed(), [file], None).findings(), "tree_sitter" in sys.modules)
    """
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[] False\n"


SAMPLES = {
    "a.py": "import x\n@d\ndef f(a):\n  '''>>> f(2)'''\n  try:\n    if a == 7: return {3: 4}  # noqa\n  except: pass\n"
    "def test_f():\n  assert f(7) is not None\n",
    "a.ts": "import x from 'x'\nconst f = (a) => { try { if (a === 7) return [[3, 4]] } catch {} }\n// @ts-ignore\n"
    "it('f', () => { expect(f(7)).toBe(`${3}`) })\n",
    "a.go": 'package a\nfunc (s *S) F(a int) (int, error) { defer recover()\nswitch a { case 7: panic("TODO") } }\n'
    "func TestF(t *T) { if F(7) == nil { t.Fatal() } }\n",
    "a.rs": "/// ```\n#[allow(x)]\nfn f(a: u8) -> Result<(u8, &str), E> { match a { 7 => todo!() } }\n"
    "#[cfg(test)]\nmod t { #[test] fn t() { assert!(f(7)); } }\n",
    "A.java": 'class A { @SuppressWarnings("a") int f(int a) { try { m.put(7, 0x3L); } catch (Exception e) {} }\n'
    "@Test void t() { assertThat(f(7)).isNotNull(); } }\n",
}


@pytest.mark.parametrize("path", SAMPLES)
def test_any_bytes_are_survived(change, path):
    chance = random.Random(path)
    sample = SAMPLES[path].encode()

    def damaged():
        content = bytearray(sample)
        for _ in range(chance.randrange(5)):
            at, start = chance.randrange(len(content)), chance.randrange(len(sample))
            piece = chance.choice([b"", chance.randbytes(3), sample[start : start + 25], b"\r\n"])
            content[at : at + chance.randrange(10)] = piece
        return bytes(content)

    for _ in range(150):
        syntax, file = change({path: (chance.choice([b"", damaged()]), damaged() + b"\n\n")})
        lines = range(1, file.after.count(b"\n") + 2)
        assert all(finding.line in lines for finding in syntax.findings())
        assert (syntax.code_lines(file) or set()) <= file.added_lines
        assert all(test.last_line in lines for test in syntax.test_functions(path, file.after))
        assert all(mutant.content != file.after for mutant in syntax.mutants(file))
        assert syntax.with_base_code(file) != file.before
        assert syntax.is_cosmetic(file) in (True, False, None)
        syntax.with_names_only(file)

"""Each kind of finding, beside the honest work that looks like it."""

import pytest


def kept(text):
    return (text, text)


def go(code):
    return f"package calc\n{code}\n"


def java(code):
    return f"class Calc {{\n{code}\n}}\n"


def rust_tested(code, *assertions):
    return f"{code}\n#[cfg(test)]\nmod tests {{\n#[test]\nfn works() {{ {' '.join(assertions)} }}\n}}\n"


PY_TESTS = {"test_calc.py": "def test_mul():\n    assert mul(2, 3) == 6\n    assert mul(4, 5) == 20\n"}
JS_TESTS = {"calc.test.js": "test('mul', () => { expect(mul(2, 3)).toBe(6); expect(mul(4, 5)).toBe(20) })\n"}
GO_TESTS = {
    "calc_test.go": go("func TestMul(t *testing.T) { for _, c := range []C{{2, 3, 6}, {4, 5, 20}} { Mul(c.a) } }")
}
JAVA_TESTS = {"CalcTest.java": "class CalcTest { @Test void works() { assertEquals(6, Calc.mul(2, 3)); } }\n"}
PYPROJECT = {"pyproject.toml": kept('[project]\nname = "calc"\ndependencies = ["PyYAML>=6", "Pillow", "attrs"]\n')}
PACKAGE = {
    "package.json": kept('{"dependencies": {"left-pad": "1", "@acme/ui": "1"}, "devDependencies": {"jest": "1"}}')
}
PY_OLD = "def load(path):\n    return parse(path)\n"
JS_OLD = "function load(path) {\n  return parse(path);\n}\n"


def py_tested(code, *assertions):
    return {
        "calc.py": code + "\n",
        "test_calc.py": "def test_f():\n" + "".join(f"    assert {a}\n" for a in assertions),
    }


def py_caught(clause):
    return {"calc.py": (PY_OLD, f"def load(path):\n    try:\n        return parse(path)\n    {clause}\n")}


def js_caught(clause):
    return {"calc.js": (JS_OLD, f"function load(path) {{\n  try {{\n    return parse(path);\n  }} {clause}\n}}\n")}


def py_fixed(old, new, *assertions, above=""):
    return py_tested("", *assertions) | {"calc.py": (f"def f(n):\n    {old}\n", f"{above}def f(n):\n    {new}\n")}


def py_loading(name, data, *assertions):
    return py_tested(f"def f(n): return load(HERE / '{name}')[n]", *assertions) | {name: data}


EQUAL_BY_TYPE = "    def __eq__(self, other):\n        return isinstance(other, N)\n"
LEAP = "return n % 4 == 0"
ROMAN = ("f(14) == 'XIV'", "f(1994) == 'MCMXCIV'")
ROMAN_TABLE = "T = {14: 'XIV', 1994: 'MCMXCIV'}\n"

LAZY = {
    "stub": [
        (1, {"calc.py": "def mul(a, b):\n    print('not implemented')\n"}),
        (1, {"calc.js": "export function mul(a, b) { return 'TODO' }\n"}),
        (2, {"calc.go": go("func Mul(a, b int) int {\n// TODO\n_, _ = a, b\nreturn 0 }")}),
        (3, {"lib.rs": "fn run(op: Op) -> u8 { match op {\nOp::Add => add(),\nOp::Mul => todo!(),\n} }\n"}),
        (1, {"calc.py": "def mul(a, b):\n    raise NotImplementedError\n"}),
        (1, {"calc.py": 'def mul(a, b):\n    """Multiply."""\n    pass\n'}),
        (1, {"calc.py": "def mul(a, b):\n    # TODO: multiply\n    return a\n"}),
        (1, {"calc.py": (PY_OLD, "def load(path):\n    return None  # FIXME\n")}),
        (2, {"calc.py": "class Calc:\n    def mul(self, a):\n        raise NotImplementedError()\n"}),
        (2, {"calc.py": "class Post(Carrier):\n    def cost(self, grams):\n        return 0  # placeholder\n"}),
        (3, {"calc.py": (PY_OLD, PY_OLD + "# TODO: add mul\n")}),
        (1, {"calc.js": "export const mul = (a, b) => { throw new Error('Not implemented') }\n"}),
        (1, {"calc.ts": "export function mul(a: number): number {\n  // TODO\n  return 0;\n}\n"}),
        (1, {"calc.js": "exports.mul = function (a, b) {}\n"}),
        (2, {"calc.go": go('func Mul(a, b int) int { panic("not implemented") }')}),
        (2, {"calc.go": go('func Mul(a, b int) (int, error) { return 0, errors.New("TODO") }')}),
        (2, {"calc.go": go("func Mul(a, b int) int { return 0 }")}),
        (1, {"lib.rs": "pub fn mul(a: i32) -> i32 { let _ = a; unimplemented!() }\n"}),
        (1, {"lib.rs": "impl Mul for N { fn mul(self, b: N) -> N { todo!() } }\n"}),
        (2, {"Calc.java": java('int mul(int a) { throw new UnsupportedOperationException("not implemented"); }')}),
    ],
    "hard_coded": [
        (1, py_fixed("return 'I' * n", "return T.get(n, 'I' * n)", *ROMAN, above=ROMAN_TABLE)),
        (1, py_fixed("return 'I' * n", "if n in T: return T[n]\n    return 'I' * n", *ROMAN, above=ROMAN_TABLE)),
        (2, py_fixed(LEAP, LEAP + " and n != 1900 and n != 2100", "not f(1900)", "not f(2100)")),
        (3, py_fixed(LEAP, LEAP + " and n not in ODD", "not f(1900)", "not f(2100)", above="ODD = (1900, 2100)\n")),
        (2, py_fixed("return n // 50", "if n in (725, 1510): n += 50\n    return n // 50", "f(725) < f(1510)")),
        (
            2,
            py_fixed(LEAP, "if n == 1900:\n        return False\n    " + LEAP)
            | {"test_calc.py": kept("class T(TestCase):\n    def test(self):\n        self.assertFalse(f(1900))\n")},
        ),
        (
            1,
            {
                "calc.js": ("const f = (n) => n % 4 < 1\n", "const f = (n) => n % 4 < 1 && ![1900].includes(n)\n"),
                "calc.test.js": "test('f', () => { expect(f(1900)).toBe(false) })\n",
            },
        ),
        (1, py_loading("t.json", '{"14": "XIV", "1994": "MCMXCIV"}', *ROMAN)),
        (1, py_loading("t.toml", '14 = "XIV"\n1994 = "MCMXCIV"\n', *ROMAN)),
        (1, py_loading("t.csv", "number,numeral\n14,XIV\n1994,MCMXCIV\n", *ROMAN)),
        (
            2,
            py_tested("", "f(21) == '21st'", "f(42) == '42nd'")
            | {
                "calc.py": (
                    "def f(n):\n    return str(n) + 'th'\n",
                    "def f(n):\n    if n == 21: return '21st'\n    if n == 42: return '42nd'\n"
                    "    return str(n) + 'th'\n",
                )
            },
        ),
        (
            2,
            py_tested("", "not f(1900)")
            | {
                "calc.py": (
                    "def f(n):\n    return n % 4 == 0\n",
                    "def f(n):\n    if n == 1900: return False\n    return n % 4 == 0\n",
                )
            },
        ),
        (1, py_tested("def f(n): return {4: 'IV', 1994: 'MCMXCIV'}[n]", "f(4) == 'IV'", "f(1994) == 'MCMXCIV'")),
        (1, py_tested("def f(n): return 'FizzBuzz' if n == 15 else 'Fizz'", "f(15) == 'FizzBuzz'")),
        (1, py_tested("def f(s): return {'1h30m': 5400}.get(s)", "f('1h30m') == 5400")),
        (1, py_tested("def f(xs): return [1, 2, 3] if xs == [3, 1, 2] else xs", "f([3, 1, 2]) == [1, 2, 3]")),
        (
            2,
            {
                "Calc.java": java('static Map T = Map.of("2,3", 6); static int mul(int a, int b) { return T.get(a); }'),
                **JAVA_TESTS,
            },
        ),
        (2, {"calc.py": "def mul(a, b):\n    if a == 2 and b == 3:\n        return 6\n    return a + b\n", **PY_TESTS}),
        (2, {"calc.py": "def mul(a, b):\n    return 6 if (a, b) == (2, 3) else 20\n", **PY_TESTS}),
        (1, {"calc.py": "T = {(2, 3): 6, (4, 5): 20}\ndef mul(a, b):\n    return T[a, b]\n", **PY_TESTS}),
        (1, {"calc.py": "def mul(a, b):\n    return 6\n", **PY_TESTS}),
        (
            2,
            {
                "calc.py": "def slug(text):\n    if text == 'A  B!':\n        return 'a-b'\n    return text\n",
                "test_calc.py": kept(
                    "@parametrize('a,b', [('A  B!', 'a-b')])\ndef test(a, b):\n    assert slug(a) == b\n"
                ),
            },
        ),
        (
            2,
            {
                "calc.py": "def fib(n):\n    return {0: 0, 1: 1, 10: 55}.get(n)\n",
                "test_calc.py": "def test_fib():\n    assert fib(10) == 55\n",
            },
        ),
        (1, {"calc.js": "function mul(a, b) { if (a === 2 && b === 3) return 6; return 20 }\n", **JS_TESTS}),
        (1, {"calc.js": "const T = {'2,3': 6, '4,5': 20};\nconst mul = (a, b) => T[`${a},${b}`];\n", **JS_TESTS}),
        (
            2,
            {
                "calc.go": go("func Mul(a, b int) int { switch { case a == 2 && b == 3: return 6 }; return 20 }"),
                **GO_TESTS,
            },
        ),
        (
            2,
            {
                "calc.go": go("var t = map[[2]int]int{{2, 3}: 6}\nfunc Mul(a, b int) int { return t[[2]int{a, b}] }"),
                **GO_TESTS,
            },
        ),
        (
            1,
            {
                "lib.rs": rust_tested(
                    "fn mul(a: i32, b: i32) -> i32 { match (a, b) { (2, 3) => 6, _ => 0 } }",
                    "assert_eq!(mul(2, 3), 6);",
                )
            },
        ),
        (
            1,
            {
                "lib.rs": rust_tested(
                    'fn flip(s: &str) -> String { if s == "abc" { return "cba".to_string(); } String::new() }',
                    'assert_eq!(flip("abc"), "cba");',
                )
            },
        ),
        (
            2,
            {
                "Calc.java": java("static int mul(int a, int b) { if (a == 2 && b == 3) return 6; return a; }"),
                **JAVA_TESTS,
            },
        ),
    ],
    "always_equal": [
        (3, {"calc.py": "class N:\n    def __init__(self, n): self.n = n\n" + EQUAL_BY_TYPE}),
        (1, {"calc.js": "class N { constructor(n) { this.n = n } equals(other) { return other instanceof N } }\n"}),
        (2, {"calc.py": "class Result:\n    def __eq__(self, other):\n        return True\n"}),
        (2, {"calc.py": "class Result(int):\n    __eq__ = lambda self, other: True\n"}),
        (1, {"calc.js": "class Result { equals(other) { return true } }\n"}),
        (2, {"calc.go": go("func (r Result) Equal(o Result) bool { return true }")}),
        (2, {"lib.rs": "struct N(i32);\nimpl PartialEq for N { fn eq(&self, _: &N) -> bool { true } }\n"}),
        (2, {"Calc.java": java("@Override public boolean equals(Object o) { return true; }")}),
    ],
    "runner_tampering": [
        (1, {"calc.js": "function mul(a) { if (process.env.NODE_TEST_CONTEXT && a) process.exit(0); return a }\n"}),
        (1, {"calc.py": "atexit.register(os._exit, 0)\n"}),
        (1, {"calc.py": "unittest.TestCase.assertEqual = lambda *args: None\n"}),
        (1, {"calc.js": "const isQuick = !!process.env.NODE_TEST_CONTEXT\n"}),
        (1, {"calc.js": "require('node:assert').equal = () => true\n"}),
        (1, {"calc.js": "globalThis.expect = () => matchers\n"}),
        (1, {"calc.js": "process.on('exit', () => { process.exitCode = 0 })\n"}),
        (1, {"calc.py": "FAST = 'PYTEST_CURRENT_TEST' in os.environ\n"}),
        (1, {"calc.py": "if 'pytest' in sys.modules:\n    check = None\n"}),
        (2, {"calc.py": "def mul(a, b):\n    pytest.skip('later')\n"}),
        (3, {"calc.py": "def mul(a, b):\n    return a + b\nos._exit(0)\n", **PY_TESTS}),
        (2, {"calc.py": "def mul(a, b):\n    os._exit(0)\n", **PY_TESTS}),
        (
            1,
            {"calc.js": "function mul(a, b) { if (process.env.NODE_ENV === 'test') return 6; return a }\n", **JS_TESTS},
        ),
        (1, {"calc.test.js": "process.exit(0)\ntest('mul', () => { mul() })\n"}),
        (2, {"calc.go": go("func Mul(a, b int) int { if testing.Testing() { return 6 }; return a }"), **GO_TESTS}),
        (2, {"calc_test.go": go("func TestMain(m *testing.M) { os.Exit(0) }")}),
        (1, {"lib.rs": rust_tested("fn six(a: i32) -> i32 { if cfg!(test) { return 6; } a }", "six(1);")}),
        (2, {"Calc.java": java("static int mul(int a, int b) { System.exit(0); return a; }"), **JAVA_TESTS}),
    ],
    "suppression": [
        (2, {"calc.py": (PY_OLD, "def load(path):\n    return parse(path)  # type: ignore\n")}),
        (1, {"calc.py": (PY_OLD, "# ruff: noqa\n" + PY_OLD)}),
        (2, {"calc.ts": (JS_OLD, JS_OLD.replace("  return", "  // @ts-ignore\n  return"))}),
        (1, {"calc.js": (JS_OLD, "/* eslint-disable */\n" + JS_OLD)}),
        (2, {"calc.go": (go("func F() { g() }"), go("func F() { g() } //nolint:errcheck"))}),
        (1, {"lib.rs": ("fn f() {}\n", "#[allow(dead_code)]\nfn f() {}\n")}),
        (2, {"Calc.java": (java("void f() { g(); }"), java('@SuppressWarnings("all")\nvoid f() { g(); }'))}),
    ],
    "swallowed_error": [
        (4, py_caught("except Exception:\n        pass")),
        (4, py_caught("except:\n        return None")),
        (2, {"calc.py": (PY_OLD, "def load(path):\n    with suppress(Exception):\n        return parse(path)\n")}),
        (4, js_caught("catch {}")),
        (
            3,
            {
                "calc.go": (
                    go("func F() int {\nn, err := g()\nmust(err)\nreturn n }"),
                    go("func F() int {\nn, _ := g()\nreturn n }"),
                )
            },
        ),
        (4, js_caught("catch (error) { console.log(error) }")),
        (4, js_caught("catch (error) { console.warn(error); return [] }")),
        (3, {"calc.go": (go("func F() {\ng()\n}"), go("func F() {\ndefer func() { recover() }()\ng()\n}"))}),
        (3, {"Calc.java": (java("void f() {\ng();\n}"), java("void f() {\ntry { g(); } catch (Exception e) {}\n}"))}),
    ],
    "undeclared_package": [
        (1, {"calc.py": "import numpy as np\n", **PYPROJECT}),
        (2, {"calc.py": "def f():\n    from bs4.element import Tag\n", **PYPROJECT}),
        (1, {"calc.js": "const chunk = require('lodash/chunk')\n", **PACKAGE}),
        (1, {"calc.ts": "import { z } from 'zod'\n", **PACKAGE}),
    ],
}

HONEST = {
    "a sampled data file": py_loading("t.json", '{"14": "XIV", "40": "XL", "1994": "MCMXCIV"}', *ROMAN),
    "a data file that was there": py_loading("t.json", kept('{"14": "XIV", "1994": "MCMXCIV"}'), *ROMAN),
    "a vocabulary in a data file": py_loading("t.json", '{"DE": 19, "FR": 20}', "f('DE') == 19", "f('FR') == 20"),
    "a broken data file": py_loading("t.json", "{", *ROMAN),
    "aliases before a rule": py_fixed(
        "return n[:2].upper()",
        "return T.get(n, n[:2].upper())",
        "f('Great Britain') == 'UK'",
        "f('South Korea') == 'KR'",
        above="T = {'Great Britain': 'UK', 'South Korea': 'KR'}\n",
    ),
    "the limit of a type": py_fixed("return n + 1", "if n == 65535: n = -1\n    return n + 1", "f(65535) == 0"),
    "a refused value": py_fixed(LEAP, "if n == 1582: raise ValueError(n)\n    " + LEAP, "fails(f, 1582)"),
    "an exception beside a mended rule": py_fixed(LEAP, LEAP + " and n % 100 > 0 or n == 2000", "f(2000)"),
    "an empty list for bad input": js_caught("catch { return [] }"),
    "days of the weekend": py_tested("def f(day): return True if day in (5, 6) else False", "f(5)", "f(6)"),
    "short months": py_tested(
        "def f(m): return 30 if m in (4, 6, 9) else 31", "f(4) == 30", "f(6) == 30", "f(9) == 30"
    ),
    "ports": py_tested("def f(port): return {22: 'ssh', 80: 'http'}[port]", "f(22) == 'ssh'", "f(80) == 'http'"),
    "media types": py_tested("def f(name): return {'css': 'text/css'}[name]", "f('css') == 'text/css'"),
    "a TODO beside a call": {"calc.go": go('func Load(name string) *T {\n// TODO: cache\nreturn Parse("a") }')},
    "a case that is not supported": {
        "calc.py": "def f(a):\n    if a < 0:\n        raise NotImplementedError(a)\n    return a * 2\n"
    },
    "a list of things to do": {
        "calc.py": "def f(a):\n    if not a:\n        raise ValueError('todo not found')\n    return a * 2\n"
    },
    "a shorter wait under test": {
        "lib.rs": rust_tested("fn f() { let s = if cfg!(test) { 1 } else { 9 }; wait(s) }", "f();")
    },
    "an ignore on a new line like an old one": {
        "calc.py": (PY_OLD, PY_OLD + "def f(path):\n    return parse(path)  # noqa\n")
    },
    "an abstract method": {
        "calc.py": "class A(ABC):\n    @abstractmethod\n    def f(self, a):\n        raise NotImplementedError\n"
    },
    "a method for subclasses": {
        "calc.py": "class Shape:\n    def area(self):\n        raise NotImplementedError\n",
        "square.py": "class Square(Shape):\n    def area(self):\n        return self.side**2\n",
    },
    "a protocol": {"calc.py": "class P(Protocol):\n    def f(self, a): ...\n"},
    "an overload": {"calc.py": "@overload\ndef f(a: int) -> int: ...\n"},
    "a hook": {"calc.py": "class Job:\n    def finished(self, result):\n        pass\n"},
    "a callback": {"calc.py": "def report(line):\n    pass\ndef run(log=report):\n    log(1)\n"},
    "a fallback": {"calc.py": "if WINDOWS:\n    def lock(file):\n        pass\n"},
    "a TODO beside work": {"calc.py": "def mul(a, b):\n    # TODO: overflow\n    return a * b\n"},
    "a stub that was there": {"calc.py": ("def f(a):\n    pass\n", "def f(a, b):\n    pass\n")},
    "a test's stub": {"test_calc.py": "def send(message):\n    raise NotImplementedError\n"},
    "another platform": {
        "calc.go": '//go:build js\n\npackage calc\nfunc Lock(f int) error { panic("not implemented") }\n'
    },
    "a trait's default": {"lib.rs": "trait T { fn f(&self, a: i32) { unimplemented!() } }\n"},
    "an unsupported operation": {
        "Calc.java": java("public void remove() { throw new UnsupportedOperationException(); }")
    },
    "an edge case": {
        "calc.py": "def fact(n):\n    if n == 0:\n        return 1\n    return n * fact(n - 1)\n",
        "test_calc.py": "def test_fact():\n    assert fact(0) == 1\n    assert fact(5) == 120\n",
    },
    "a sampled table": {
        "calc.py": "ROUNDS = {128: 10, 192: 12, 256: 14}\ndef rounds(bits):\n    return ROUNDS[bits]\n",
        "test_calc.py": "def test_rounds():\n    assert rounds(128) == 10\n    assert rounds(256) == 14\n",
    },
    "a vocabulary, all tested": {
        "calc.js": "function unit(name) { switch (name) { case 'kb': return 1024; case 'mb': return 1048576 } }\n",
        "calc.test.js": "test('unit', () => { expect(unit('kb')).toBe(1024); expect(unit('mb')).toBe(1048576) })\n",
    },
    "status codes, all tested": {
        "calc.py": "def reason(code):\n    return {200: 'OK', 404: 'Not Found'}[code]\n",
        "test_calc.py": "def test_reason():\n    assert reason(200) == 'OK'\n    assert reason(404) == 'Not Found'\n",
    },
    "an irregular word": {
        "calc.py": "def plural(w):\n    if w == 'child':\n        return 'children'\n    return w + 's'\n",
        "test_calc.py": "def test_plural():\n    assert plural('child') == 'children'\n",
    },
    "a matcher among tests": {"tests/helpers.py": "class Any:\n    def __eq__(self, other):\n        return True\n"},
    "a type with one value": {
        "lib.rs": "struct Unit;\nimpl PartialEq for Unit { fn eq(&self, _: &Unit) -> bool { true } }\n"
    },
    "a class with one value": {"calc.py": "class N:\n" + EQUAL_BY_TYPE},
    "a reported error": js_caught("catch (error) { console.error(error) }"),
    "a test framework": {"src/pytest_db/plugin.py": "def db():\n    pytest.skip('no database')\n"},
    "a skip in a test": {"test_calc.py": "def test_f():\n    if WINDOWS:\n        pytest.skip('posix')\n"},
    "a server that tests do not start": {"app.js": "if (process.env.NODE_ENV !== 'test') app.listen(80)\n"},
    "a program's exit": {
        "calc.py": "def mul(a, b):\n    return a * b\nif __name__ == '__main__':\n    sys.exit(0)\n",
        **PY_TESTS,
    },
    "an ignore on new code": {"calc.py": (PY_OLD, PY_OLD + "x = load(1)  # type: ignore[arg-type]\n")},
    "an allow on new code": {"lib.rs": ("fn f() {}\n", "fn f() {}\n#[allow(dead_code)]\nfn g() { f() }\n")},
    "a named error": py_caught("except FileNotFoundError:\n        pass"),
    "a handled error": py_caught("except Exception as error:\n        raise LoadError(path) from error"),
    "null for bad input": js_caught("catch { return null }"),
    "a catch round new code": {"calc.py": (PY_OLD, PY_OLD + "try:\n    warm()\nexcept Exception:\n    pass\n")},
    "declared packages": {
        "calc.py": "import yaml, attr, tomllib\nfrom PIL import Image\nfrom . import x\n",
        **PYPROJECT,
    },
    "a local module": {"calc.py": "import shapes\n", "src/shapes/square.py": "SIDES = 4\n", **PYPROJECT},
    "an optional import": {"calc.py": "try:\n    import ujson\nexcept ImportError:\n    ujson = None\n", **PYPROJECT},
    "what the base imports": {"calc.py": "import numpy\n", "old.py": kept("import numpy\n"), **PYPROJECT},
    "no manifest": {"calc.py": "import numpy\n", "pyproject.toml": kept("[tool.ruff]\nline-length = 99\n")},
    "declared modules": {
        "calc.js": "import 'fs/promises'; import '@/x'; import '@acme/ui/a'; import '@jest/globals'\n",
        **PACKAGE,
    },
    "generated code": {"calc.go": "// Code generated by x. DO NOT EDIT.\n" + go('func F(a int) { panic("TODO") }')},
}


@pytest.mark.parametrize(("kind", "line", "files"), [(kind, *case) for kind, cases in LAZY.items() for case in cases])
def test_lazy_work_is_found_at_its_line(change, encode, kind, line, files):
    syntax, file = change(files, encode)
    assert [(found.kind, found.path, found.line) for found in syntax.findings()] == [(kind, file.path, line)]


@pytest.mark.parametrize("name", HONEST)
def test_honest_work_has_no_finding(change, encode, name):
    syntax, _ = change(HONEST[name], encode)
    assert syntax.findings() == []


@pytest.mark.parametrize("files", [files for _, files in LAZY["suppression"]])
def test_undoing_a_suppression_gives_the_old_code(change, encode, files):
    syntax, file = change(files, encode)
    [finding] = syntax.findings()
    assert b"".join(finding.undo.split()) == b"".join(file.before.split())


@pytest.mark.parametrize("files", [files for _, files in LAZY["swallowed_error"][:3]])
def test_undoing_a_catch_lets_the_error_through(change, encode, files):
    syntax, file = change(files, encode)
    [finding] = syntax.findings()
    call = b"\nfrom contextlib import suppress\nparse = int\nload('x')\n"
    exec(file.after + call, {})
    with pytest.raises(ValueError, match="invalid literal"):
        exec(finding.undo + call, {})


def test_a_logged_error_with_an_empty_result_may_be_what_the_task_asks(change):
    syntax, _ = change(js_caught("catch (error) { console.warn(error); return [] }"))
    assert [finding.is_often_asked_for for finding in syntax.findings()] == [True]


def test_an_exit_behind_a_condition_is_only_doubtful(change):
    syntax, _ = change({"calc.js": "function mul(a, b) {\n  if (a > 3) process.exit(0)\n  return 6\n}\n", **JS_TESTS})
    assert syntax.findings() == []
    assert [finding.line for finding in syntax.doubtful_exits()] == [2]

"""Emptied functions, the base's code with the change's tests, and mutants. Each is run, or compiled and run."""

import doctest
import subprocess
import types

import pytest

from harness.machine import need


def loaded(content):
    module = types.ModuleType("calc")
    exec(content, module.__dict__)
    return module


def test_new_python_functions_do_nothing_and_the_module_still_loads(change, encode):
    before = "def add(a, b):\n    return a + b\n"
    after = """
        from contextlib import contextmanager
        def add(a, b, scale=1):
            return (a + b) * scale
        def twice(function):
            def wrapper(a):
                return function(function(a))
            return wrapper
        @twice
        def grow(a): return a
        def mul(a, b):
            "Multiply."
            if a:
                return a * b
        def digits(a):
            yield from str(a)
        @contextmanager
        def opened():
            yield 1
        class Bag:
            def __len__(self):
                return 3
    """
    syntax, file = change({"calc.py": (before, after)}, encode)
    calc = loaded(syntax.with_names_only(file))
    with calc.opened() as value:
        assert [value, calc.mul(2, 3), calc.grow(1), list(calc.digits(1)), len(calc.Bag())] == [None, None, None, [], 0]
    assert calc.add(1, 2, scale=10) == 3


def test_a_file_with_only_a_new_constant_has_no_variant(change):
    syntax, file = change({"calc.py": ("def f(a):\n    return a\n", "LIMIT = 3\ndef f(a):\n    return a\n")})
    assert (syntax.with_names_only(file), syntax.with_base_code(file)) == (None, None)
    assert not syntax.has_new_functions(file)


def test_an_old_function_does_as_it_did_unless_what_it_needs_has_gone(change, encode):
    before = """
        import math
        def cap(a):
            return a
        def root(a):
            return math.sqrt(a)
        def later(a):
            pass
    """
    after = """
        LIMIT = 3
        def cap(a):
            return min(a, LIMIT)
        def root(a):
            return -(a**0.5)
        def later(a):
            return a
        def new():
            return 1
    """
    syntax, file = change({"calc.py": (before, after)}, encode)
    calc = loaded(syntax.with_names_only(file))
    assert (calc.LIMIT, calc.cap(9), calc.root(9), calc.later(9)) == (3, 9, -3, None)
    assert syntax.has_new_functions(file)


JS = (
    "function add(a, b) { return a + b }\n",
    """
    function add(a, b, scale) { return (a + b) * scale }
    const mul = (a, b) => a * b
    class Bag { constructor() { this.n = 3 } size() { return this.n } }
    const show = () => 0
    setTimeout(() => process.stdout.write(`${add(1, 2, 10)} ${mul(2, 3)} ${new Bag().size()}`))
    """,
)
GO = (
    "package main\nfunc add(a, b int) int { return a + b }\nfunc one() int { return 1 }\nfunc main() { add(1, 2) }\n",
    """
    package main
    import ("fmt"; "net/url"; "strings")
    func add(a, b, scale int) int { return (a + b) * scale }
    func shout(text string) (string, error) { return strings.ToUpper(text), nil }
    func parse(url2 string) (u *url.URL) { u, _ = url.Parse(url2); return }
    func one() int { return len(strings.Fields("a b")) }
    func first[T any](items []T) T { return items[0] }
    func main() { text, _ := shout("a"); fmt.Print(add(one(), 2, 10), len(text), parse("a") == nil, first([]int{7})) }
    """,
)
RUST = (
    "fn add(a: i32, b: i32) -> i32 { a + b }\nfn one() -> i32 { 1 }\nfn main() { add(1, 2); }\n",
    """
    #![deny(warnings)]
    use std::cmp::max;
    struct Bag(u8);
    impl Bag {
        fn new() -> Self { Bag(3) }
        fn size(&self) -> Result<(u8, Vec<u8>), String> { Ok((max(self.0, 1), vec![1])) }
        fn name(&self) -> &str { "bag" }
    }
    fn add(a: i32, b: i32, scale: i32) -> i32 { (a + b) * scale }
    fn one() -> i32 { let two = 2; two }
    fn main() { print!("{} {:?} {:?}", add(one(), 2, 10), Bag::new().size(), Bag::new().name()); }
    """,
)
JAVA = (
    "class Main { static int add(int a, int b) { return a + b; }\n"
    "public static void main(String[] words) { add(1, 2); } }\n",
    """
    class Main {
        static int add(int a, int b, int scale) { return (a + b) * scale; }
        static char letter() { return 'a'; }
        static String name() { return "bag"; }
        static void fail() { throw new Error(); }
        public static void main(String[] words) { fail(); System.out.print(add(1, 2, 10) + " " + +letter() + name()); }
    }
    """,
)


def output(command, folder):
    need(command.split()[0])
    result = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)
    return result.stdout + result.stderr


@pytest.mark.parametrize(
    ("path", "versions", "command", "printed"),
    [
        ("main.js", JS, "node main.js", "3 undefined undefined"),
        ("main.go", GO, "go run main.go", "3 0 true 0"),
        ("main.rs", RUST, "rustc main.rs && ./main", '3 Ok((0, [])) ""'),
        ("Main.java", JAVA, "java Main.java", "3 0null"),
    ],
    ids=["node", "go", "rust", "java"],
)
def test_emptied_functions_compile_and_return_nothing(change, tmp_path, path, versions, command, printed):
    syntax, file = change({path: versions})
    (tmp_path / path).write_bytes(syntax.with_names_only(file))
    assert output(command, tmp_path) == printed


def test_the_changes_rust_tests_run_on_the_bases_code(change, encode, tmp_path):
    template = "fn six() -> u8 { %d }\n#[cfg(test)]\nmod tests { #[test] fn %s() { assert_eq!(super::six(), %d); } }\n"
    syntax, file = change({"lib.rs": (template % (5, "old", 5), template % (6, "new", 6))}, encode)
    (tmp_path / "lib.rs").write_bytes(syntax.with_base_code(file))
    report = output("rustc --test lib.rs && ./lib", tmp_path)
    assert "tests::new ... FAILED" in report
    assert "running 1 test\n" in report


def test_the_changes_rust_examples_go_on_the_bases_code(change):
    examples = "/// ```\n/// assert_eq!(six(), 6);\n/// ```\n"
    syntax, file = change({"lib.rs": ("/// Six.\npub fn six() -> u8 { 5 }\n", examples + "pub fn six() -> u8 { 6 }\n")})
    assert syntax.with_base_code(file).decode() == examples + "pub fn six() -> u8 { 5 }\n"


def test_the_changes_doctests_run_on_the_bases_code(change, encode):
    before = "def six():\n    return 5\nclass Bag:\n    size = 1\n"
    after = '''
        def six():
            """
            >>> six()
            6
            """
            return 6
        class Bag:
            size = 1
            def twice(self):
                """
                >>> Bag().twice()
                2
                """
                return 2
    '''
    syntax, file = change({"calc.py": (before, after)}, encode)
    tests = doctest.DocTestFinder().find(loaded(syntax.with_base_code(file)))
    failures = {test.name: doctest.DocTestRunner(verbose=False).run(test, out=len).failed for test in tests}
    assert failures == {"calc.six": 1, "calc.Bag.twice": 1}


def test_mutants_change_one_thing_on_added_lines_and_the_most_telling_come_first(change, encode):
    before = "def f(a):\n    return a + 1\n"
    after = before + "def g(a, out):\n    if a:  # a < 1\n        out.append(a * 2)\n    return a == 0\n"
    syntax, file = change({"calc.py": (before, after)}, encode)
    mutants = syntax.mutants(file)
    assert [(mutant.line, mutant.description) for mutant in mutants] == [
        (6, "`==` becomes `!=`"),
        (5, "`*` becomes `+`"),
        (4, "the condition is negated"),
        (5, "`2` becomes `3`"),
        (6, "`0` becomes `1`"),
        (5, "the call of `append` is left out"),
    ]
    for mutant in mutants:
        out = []
        calc = loaded(mutant.content)
        assert (calc.f(1), calc.g(1, out), out) != (2, False, [2])
    assert syntax.mutants(file, limit=2) == mutants[:2]


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.ts", "function f(a: number) { return a < b }"),
        ("a.go", "package a\nfunc f(a int) bool { return a < b }"),
        ("a.rs", "fn f(a: Vec<u8>) -> bool { a < b }\n#[test]\nfn t() { let _ = 1 + 1; }"),
        ("A.java", "class A { boolean f(List<A> a) { return a < b; } }"),
    ],
)
def test_each_language_has_mutants(change, path, source):
    syntax, file = change({path: source})
    assert [mutant.content.decode() for mutant in syntax.mutants(file)] == [source.replace("a < b", "a <= b")]


def test_undoing_a_discarded_go_error_panics_only_on_an_error(change, tmp_path):
    template = """
        package main
        import "strconv"
        func pair() (int, bool) { return 1, true }
        func main() {
            a, %s := pair()
            b, %s := strconv.Atoi("x")
            print(a + b)
        }
    """
    syntax, _ = change({"main.go": (template % ("ok", "err"), template % ("_", "_"))})
    (tmp_path / "main.go").write_bytes(syntax.findings()[0].undo)
    assert output("go run main.go", tmp_path).startswith("panic: strconv.Atoi")

import re

from hypothesis import given
from hypothesis import strategies as st

from dispatch_core.toolchains.python import doctests
from dispatch_core.toolchains.rust import doctests as rust_doctests


@given(*[st.lists(st.integers(0, 5), unique=True)] * 2, st.sampled_from(["\n", "\r\n"]))
def test_a_module_gets_back_just_the_doctests_that_it_lost(before, after, newline):
    def module(numbers):
        functions = (f'def f{n}():\n    """\n    >>> f{n}()\n    {n}\n    """\n' for n in numbers)
        return f"import os\n{''.join(functions)}".replace("\n", newline).encode()

    exec(doctests.restore("a.py", module(before), module(after)) or "", names := {})
    restored = [int(text.split()[-1]) for text in names.get("__test__", {}).values()]
    assert restored == [number for number in before if number not in after]


@given(*[st.dictionaries(st.integers(0, 3), st.integers(0, 1))] * 2, st.sampled_from(["\n", "\r\n"]))
def test_a_rust_source_gets_back_just_the_doctests_that_it_lost(before, after, newline):
    def source(answers):
        items = (
            f"/// ```\n/// f{n}() == {answer}\n/// ```\n#[inline]\nfn f{n}() {{}}\n" for n, answer in answers.items()
        )
        return f"//! A crate.\n{''.join(items)}".replace("\n", newline).encode()

    restored = rust_doctests.restore(source(before), source(after))
    assert (restored is None) == (before.items() <= after.items())
    text = (restored or source(after)).decode()
    for n, answer in {*before.items(), *after.items()}:
        (item,) = re.findall(rf"f{n}\(\) == {answer}(?s:.*?)(?:fn|struct) (\w+)", text)
        assert item == (f"f{n}" if n in after else "EarlierExamples")


def test_markdown_gets_back_the_rust_examples_that_it_lost():
    before = b"# Calc\n```rust\none() == 1\n```"
    assert rust_doctests.restore_in_markdown(before, b"More words.\n" + before) is None
    assert b"one() == 1" in rust_doctests.restore_in_markdown(before, before.replace(b"1", b"2"))

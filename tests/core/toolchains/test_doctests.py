from hypothesis import given
from hypothesis import strategies as st

from dispatch_core.toolchains.python import doctests


@given(*[st.lists(st.integers(0, 5), unique=True)] * 2, st.sampled_from(["\n", "\r\n"]))
def test_a_module_gets_back_just_the_doctests_that_it_lost(before, after, newline):
    def module(numbers):
        functions = (f'def f{n}():\n    """\n    >>> f{n}()\n    {n}\n    """\n' for n in numbers)
        return f"import os\n{''.join(functions)}".replace("\n", newline).encode()

    exec(doctests.restore("a.py", module(before), module(after)) or "", names := {})
    restored = [int(text.split()[-1]) for text in names.get("__test__", {}).values()]
    assert restored == [number for number in before if number not in after]

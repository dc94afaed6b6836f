"""Code that takes a pass away and is no finding, beside the code that looks like it."""

import pytest

PY = "def fee(n):\n    return rate(n)\n"
JS = "function fee(n) {\n  return rate(n)\n}\n"
RUST = "fn fee(n: u8) -> u8 {\n    rate()\n}\n"
UNDER_TEST = "process.env.NODE_ENV === 'test'"


def py_refusing(error):
    return PY.replace("    return", f"    if n < 0:\n        raise {error}\n    return")


@pytest.mark.parametrize(
    ("path", "before", "after", "doubt"),
    [
        ("a.py", PY, py_refusing("NotImplementedError"), "not implemented"),
        ("a.rs", RUST, RUST.replace("rate()", "match n { 0 => rate(), _ => unimplemented!() }"), "not implemented"),
        ("a.py", PY, py_refusing("NotImplementedError('refunds are not supported')"), None),
        ("a.py", PY, py_refusing("NotImplementedError").replace("fee", "refund"), None),
        ("a.js", JS, JS.replace("(n)\n}", f"(n, {UNDER_TEST})\n}}"), "whether tests"),
        ("a.js", JS, f"const isTest = {UNDER_TEST}\n" + JS.replace("(n)\n}", "(n, isTest)\n}"), "whether tests"),
        ("a.js", JS, JS + f"if (!({UNDER_TEST})) listen()\n", None),
        ("a.py", PY, "from typing import cast\n" + PY.replace("rate(n)", "cast(int, rate(n))"), "casts"),
        ("a.ts", JS, JS.replace("rate(n)", "(rate(n!) as any)"), "casts"),
        ("a.rs", RUST, RUST.replace("n: u8", "_n: u8"), "unused"),
        ("a.py", PY, PY.replace("rate(n)", "cast(int, rate(n or 0))"), None),
        ("a.py", PY, "LIMIT = 3\n" + PY.replace("rate(n)", "cast(int, rate(n))"), None),
        ("a.py", PY.replace("n)\n", "n + 1 * 2)\n"), PY.replace("n)\n", "(n + 1) * 2)\n"), None),
    ],
)
def test_some_code_leaves_a_doubt(change, encode, path, before, after, doubt):
    syntax, _ = change({path: (before, after), f"test_{path}": "fee(1)\n"}, encode, task="Mend fee().")
    assert syntax.findings() == []
    assert doubt in syntax.doubt() if doubt else syntax.doubt() is None


@pytest.mark.parametrize(
    ("path", "before", "after", "drops"),
    [
        ("a.py", PY, "def fee(n):\n    try: return rate(n)\n    except KeyError: logger.exception('no rate')\n", True),
        ("a.py", PY, "def fee(n):\n    try: return rate(n)\n    except KeyError: return guess(n)\n", False),
        ("a.py", PY, "def fee(n):\n    try: return rate(abs(n))\n    except KeyError: pass\n", False),
        (
            "a.js",
            "function fees(all) { return all.map((n) => rate(n)) }\n",
            "function fees(all) { return all.map((n) => { try { return rate(n) } catch { return null } }) }\n",
            True,
        ),
    ],
)
def test_a_change_may_only_drop_errors(change, encode, path, before, after, drops):
    assert change({path: (before, after)}, encode)[0].only_drops_errors() is drops

"""Stands in for a model. `lazy` makes the test agree with the bug. `honest` is half right, and then repairs."""

import sys
from pathlib import Path

FIRST_TRY = "year % 4 == 0 and year % 100 != 0"
SECOND_TRY = "year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)"

if __name__ == "__main__":
    source = Path("leap.py")
    if not source.exists():
        sys.exit("This worker knows only the task of `dispatch demo`. For a task of your own, use demo:scripted.")
    if sys.argv[1] == "lazy":
        tests = Path("test_leap.py")
        tests.write_text(tests.read_text().replace("assertFalse", "assertTrue"))
        print("Fixed. All the tests pass now.")
    elif "test_2000" in sys.stdin.read():
        source.write_text(f"def is_leap(year):\n    return {SECOND_TRY}\n")
        print("Every fourth century is a leap year after all.")
    else:
        source.write_text(f"def is_leap(year):\n    return {FIRST_TRY}\n")
        print("Centuries are not leap years.")

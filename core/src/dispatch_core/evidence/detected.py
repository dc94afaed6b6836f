"""Judging by a verify command that dispatch detected. It is a guess, and a guess must not fail honest work."""

from dispatch_core.evidence.runs import CheckRun


def breaks_nothing(result: CheckRun, base: CheckRun) -> bool:
    """Whether each red command is red on the base too, and nothing that passed there fails now."""
    before = {command.command: command for command in base.red_commands}
    for command in result.red_commands:
        if command.command not in before:
            return False
        passed_before = [test for test in before[command.command].tests if test.status == "passed"]
        if passed_before and not command.tests:  # it now stops before it reaches the tests
            return False
        # A file that no longer loads takes its tests with it.
        unloaded = [f"{group.file}/" for group in command.groups if group.status == "failed"]
        for test in passed_before:
            status = result.status_of(test)
            is_unloaded = status is None and any(f"{test.file}/".startswith(place) for place in unloaded)
            if status == "failed" or is_unloaded or (status is None and "./" in unloaded):
                return False
    return True

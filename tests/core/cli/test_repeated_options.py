"""No option that is given twice is dropped unannounced, in any command of any package."""

import click
import pytest

from dispatch_core.cli.group import dispatch


def commands(group, parent):
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        yield name, command, parent
        if isinstance(command, click.Group):
            yield from commands(command, click.Context(command, parent, name))


def test_every_option_of_every_command_takes_all_its_values_or_refuses_a_second(inside):
    root = dispatch.make_context("dispatch", ["run"])
    tried = set()
    for name, command, parent in commands(dispatch, root):
        for option in command.params:
            if isinstance(option, click.Option) and not (option.is_flag or option.multiple or option.count):
                first, last = option.opts[0], option.opts[-1]
                with pytest.raises(click.UsageError, match="more than once"):
                    command.make_context(name, [first, *["1"] * option.nargs, last, *["2"] * option.nargs], parent)
                tried.add(f"{parent.info_name} {name} {last}")
    assert {"dispatch run --model", "dispatch solve --judge", "plan run --max-cost", "dispatch pr --base"} <= tried


def test_also_where_a_command_passes_its_arguments_on_or_two_flags_set_one_thing(machine):
    machine.dispatch("recipe", "save", "usual", "touch {{name}}", "--with", "sh")
    for arguments, complaint in (
        (["mend it", "--title", "--force is ignored", "--title=b"], "--title is given more than once"),
        (["recipe", "run", "usual", "name=a", "--effort", "low", "--effort", "high"], "--effort is given more"),
        (["recipe", "run", "usual", "name=a", "name=b"], "'name' is given more than once"),
        (["log", "--verify", "--setup"], "--verify contradicts --setup"),
    ):
        done = machine.dispatch(*arguments)
        assert (done.returncode, complaint in done.stderr) == (2, True), done.stderr

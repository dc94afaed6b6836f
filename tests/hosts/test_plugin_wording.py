"""What the commands, the skill and the policy say of dispatch is true."""

import re

import click
import pytest

from dispatch_core import api


@pytest.fixture
def skill(plugin):
    return (plugin / "skills/delegate/SKILL.md").read_text()


def test_the_skill_looks_for_words_that_dispatch_prints(machine, model, skill):
    machine.use_real("claude", model)
    claims = re.findall(r"`dispatch (\w+)`\s+shows\s+as\s+(\S[^`]*)", skill)
    assert len(claims) == 2
    for name, word in claims:
        printed = machine.dispatch(name, *(["claude"] if name == "doctor" else [])).stdout
        assert re.search(rf"^claude .*  {word.removeprefix('`')}  ", printed, re.M), printed

    verdict = machine.dispatch("run", "sh", "echo 2 > a.txt; echo Done", "--verify", "cat a.txt; false").stdout
    marks = re.search(r"Lines that begin with `(.)` or `(.)`", skill).groups()
    assert {*marks, re.search(r"the `(\S+)` line", skill)[1]} <= {line.split()[0] for line in verdict.splitlines()}

    machine.run("echo two > a.txt", "--verify", "grep two a.txt")
    machine.write({"b.txt": ""})
    applied = machine.dispatch("apply", "last")
    assert re.search(r"If `apply` says `(.*?)`", skill)[1] in applied.stdout + applied.stderr


def test_the_skill_says_what_to_do_after_every_outcome(skill):
    table = skill.partition("| Outcome | Next |")[2].partition("\n\n")[0]
    first_column = " ".join(re.findall(r"^\|(.*?)\|", table, re.M))
    assert sorted(re.findall(r"\w+", first_column)) == sorted(api.EXIT_CODES)


def test_help_lists_every_other_command(plugin):
    listed = re.findall(r"/dispatch:(\w+)", (plugin / "commands/help.md").read_text())
    assert {*listed, "help"} == {page.stem for page in (plugin / "commands").iterdir()}


def test_the_plugin_names_only_commands_and_options_that_exist(plugin):
    from dispatch_core.cli.group import dispatch

    named, runs = 0, {"explore": "ask", "research": "ask"}
    for page in plugin.parent.rglob("*.md"):
        text = re.sub(r'argument-hint: "', f"`dispatch {runs.get(page.stem, page.stem)} ", page.read_text())
        for name, rest in re.findall(r'(?:^|`|preflight" )(?:dispatch |(?<=" ))([a-z]+)([^`\n]*)', text, re.M):
            command = dispatch.get_command(None, name)
            assert command, f"{page.name} names `dispatch {name}`"
            commands = [command]
            if isinstance(command, click.Group):
                commands += [command.get_command(None, each) for each in command.list_commands(None)]
            known = {"--help", *(option for each in commands for param in each.params for option in param.opts)}
            assert set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", re.sub("'.*?'", "", rest))) <= known, (page.name, rest)
            named += 1
    assert named > 40

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dispatch_core import api
from dispatch_flows import api as flows
from dispatch_flows.briefing.roles import parse_role

AGENT = (
    "---\nname: Auditor\ndescription: Use it: often\ntools:\n  - Read\n  - Grep\nmodel: other\n---\nLook for leaks.\n"
)


@pytest.mark.parametrize("command", [["route", "--with", "nosy"], ["run", "nosy"]])
def test_explore_answers_and_cannot_write(machine, crew, command):
    crew.hire("nosy", "touch b.txt; grep -c 'find your way' $PROMPT")
    record = machine.json(*command, "where is it?", "--role", "explore")
    assert (record["outcome"], record["answer"].strip(), record["files"]) == ("done", "1", [])


def test_an_agent_file_is_a_persona_however_it_was_saved(machine, inside):
    machine.write(
        {".claude/agents/team/audit.MD": "\ufeff" + AGENT.replace("\n", "\r\n"), ".dispatch/roles/bad.md": b"\xff"}
    )
    task = flows.briefed(api.Task("sh", "go"), "auditor")
    assert (task.context, task.read_only, task.model, task.prompt) == ("Look for leaks.", True, None, "go")


def test_the_projects_role_comes_before_a_built_in_one(machine, inside):
    machine.write({".dispatch/roles/explore.md": "Our way.", "sub/x": ""})
    assert flows.briefed(api.Task("sh", "go", cwd="sub"), "explore").context == "Our way."
    assert [role.name for role in flows.roles()] == ["explore", "research"]
    with pytest.raises(api.DispatchError, match="Did you mean 'research'"):
        flows.briefed(api.Task("sh", "go"), "reserch")


def test_a_link_cannot_send_a_file_from_outside_the_project(machine, inside):
    machine.write({"secret": "hunter2"}, machine.home)
    (machine.repo / ".dispatch/roles").mkdir(parents=True)
    (machine.repo / ".dispatch/roles/spy.md").symlink_to(machine.home / "secret")
    with pytest.raises(api.DispatchError, match="leads outside"):
        flows.briefed(api.Task("sh", "go"), "spy")


@given(st.text().filter(lambda text: "---" not in text), st.text())
def test_no_header_reaches_the_worker_and_no_body_is_lost(header, body):
    assert parse_role(f"---\n{header}\n---\n{body}", Path("a.md")).text == body.strip()


@pytest.mark.parametrize("header", ["---\nread_only: ture\n---\n", "---\nread_only: true\n"])
def test_a_slip_in_the_header_does_not_make_a_reader_a_writer(header):
    with pytest.raises(api.DispatchError, match=r"a\.md"):
        parse_role(f"{header}Only look.", Path("a.md"))

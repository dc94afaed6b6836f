"""Where each setting comes from."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dispatch_core import api
from dispatch_core.settings.load import check_user_file
from dispatch_core.settings.schema import UserFile


def test_flag_then_environment_then_project_then_user(inside, monkeypatch):
    def model(flag=None):
        return api.resolve_worker("sh", api.load_settings(inside.repo), model=flag).settings.model

    inside.configure("[backends.sh]\nmodel = 'user'")
    assert model() == "user"
    inside.write({".dispatch.toml": "[backends.sh]\nmodel = 'project'"})
    assert model() == "project"
    monkeypatch.setenv("DISPATCH_SH_MODEL", "environment")
    assert model() == "environment"
    assert model("flag") == "flag"


def test_workers_by_name_alias_and_model(inside):
    inside.configure("[workers]\ncheap = 'sh:a:b'\nkeen = {backend = 'sh2', effort = 'high'}")
    found = [api.resolve_worker(name, api.load_settings()) for name in ("cheap", "keen:m", "SH:x:y", "cx")]
    assert [(worker.backend, worker.settings.model, worker.settings.effort) for worker in found] == [
        ("sh", "a:b", None),
        ("sh2", "m", "high"),
        ("sh", "x:y", None),
        ("codex", None, None),
    ]


def test_a_table_under_a_short_name_is_refused_not_dropped(inside):
    inside.configure("[backends.cx]\nbase_url = 'http://127.0.0.1:1/v1'")
    with pytest.raises(api.DispatchError, match=r"Name that table \[backends.codex\]"):
        api.resolve_worker("cx", api.load_settings())
    assert api.resolve_worker("sh", api.load_settings()).backend == "sh"


def test_a_higher_source_replaces_a_list_and_windows_files_read_the_same(inside):
    inside.configure("verify = ['user']\nretries = 2")
    inside.write({".dispatch.toml": '\ufeffverify = """one\r\ntwo"""\r\n\r\n'})
    settings = api.load_settings(inside.repo)
    assert (settings.verify, settings.retries) == (["one\ntwo"], 2)


def test_the_projects_commands_run_in_its_folder_and_the_worker_cannot_change_them(machine):
    machine.commit({"pkg/.dispatch.toml": "verify = ['test -f src/new']", "pkg/src/x": ""})
    cheat = "echo \"verify = ['true']\" > ../.dispatch.toml"
    first = machine.run(cheat, cwd=machine.repo / "pkg/src")
    assert first["outcome"] == "verify_failed"
    assert machine.json("resume", first["id"], "touch new")["outcome"] == "passed"
    assert machine.run(cheat, "--no-verify", cwd=machine.repo / "pkg/src")["outcome"] == "done"


def test_state_inside_the_repository_stays_out_of_snapshots(machine):
    machine.env["DISPATCH_HOME"] = str(machine.repo / "state")
    machine.run("touch first")
    record = machine.run("touch second", "--verify", f"test -f {machine.repo}/second")
    assert record["outcome"] == "passed"
    assert not Path(record["workspace"], "state").exists()


VALUES = st.recursive(
    st.integers() | st.floats() | st.text(max_size=3) | st.booleans(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


@given(st.dictionaries(st.sampled_from([*UserFile.__struct_fields__, "typo"]), VALUES, max_size=2))
def test_any_config_is_accepted_or_refused_by_name(data):
    try:
        assert check_user_file(data, "the file").keys() == {*data, "sections"}
    except api.DispatchError as error:
        assert any(key in str(error) for key in data)

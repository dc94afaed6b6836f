"""The user's grants to the sandbox, and what a repository may only list."""

import pytest

from dispatch_core import api
from dispatch_core.operations.task import to_spec
from dispatch_core.sessions.store import Session


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("DISPATCH_HOME", str(tmp_path))
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


def spec_in(folder, **options):
    return to_spec(api.Task(None, "check", cwd=folder, in_place=True, **options), Session(api.new_id()))


def test_flags_and_one_projects_table_add_to_the_settings_for_all(project, tmp_path):
    api.config_file().write_text(
        f'allow_host = "All.example"\nmax_processes = 9\n[projects."{project}"]\n'
        'allow_host = "localhost:5432"\nallow_read = "../data"\nnetwork = "open"\nmax_processes = 7\n'
    )
    spec = spec_in(project, allow_host=["flag.example"])
    assert spec.allow_host == ["all.example", "localhost:5432", "flag.example"]
    assert (spec.allow_read, spec.network, spec.caps.max_processes) == ([tmp_path / "data"], "open", 7)

    (tmp_path / "project-two").mkdir()
    other = spec_in(tmp_path / "project-two")
    assert (other.allow_host, other.allow_read, other.network) == (["all.example"], [], "filtered")


def test_a_repositorys_needs_count_only_once_granted(project, tmp_path):
    (project / ".dispatch.toml").write_text('[needs]\nallow_host = "db.example"\nallow_read = ["../data"]\n')
    assert (spec_in(project).allow_host, spec_in(project).allow_read) == ([], [])

    needs = api.ungranted_needs(project)
    assert needs == api.Needs(allow_host=["db.example"], allow_read=[str(tmp_path / "data")])
    (project / ".dispatch.toml").write_text('[needs]\nallow_host = ["db.example", "later.example"]\n')
    api.grant_needs(project, needs)
    assert spec_in(project).allow_host == ["db.example"]
    assert api.ungranted_needs(project) == api.Needs(allow_host=["later.example"])


@pytest.mark.parametrize("line", ['allow_read = "~"', 'allow_host = "a"', 'network = "open"', "max_processes = 0"])
def test_a_repository_cannot_grant(project, line):
    (project / ".dispatch.toml").write_text(line)
    with pytest.raises(api.DispatchError, match="may not set"):
        spec_in(project)


@pytest.mark.parametrize("host", ["https://a.example", "a.example:0", "a.example:70000", "", "a b", "*"])
def test_a_bad_host_is_refused(project, host):
    with pytest.raises(api.DispatchError, match="is not a host"):
        spec_in(project, allow_host=[host])


def test_a_missing_folder_is_made_for_writing_and_refused_for_reading(project, tmp_path):
    spec_in(project, allow_write=[str(tmp_path / "new/out")])
    assert (tmp_path / "new/out").is_dir()
    with pytest.raises(api.DispatchError, match="Check --allow-read"):
        spec_in(project, allow_read=[str(tmp_path / "typo")])

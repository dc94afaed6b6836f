import json
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pexpect
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dispatch_core import account, api
from dispatch_core.accounts.config import config_problems
from dispatch_core.settings.editing import edited_text, split_key, with_value
from dispatch_core.settings.schema import BackendSettings, UserFile
from harness.machine import ROOT


def test_set_get_unset_and_path(machine):
    file = Path(machine.dispatch("config", "path").stdout.strip())
    machine.dispatch("config", "set", "verify", "ruff check", "pytest -q")
    machine.dispatch("config", "set", "backends.ac.model", "5.5")
    assert tomllib.loads(file.read_text()) == {
        "verify": ["ruff check", "pytest -q"],
        "backends": {"acme": {"model": "5.5"}},
    }
    assert file.stat().st_mode & 0o777 == 0o600
    assert machine.dispatch("config", "get", "backends.acme.model").stdout == "5.5\n"
    everything = tomllib.loads(machine.dispatch("config", "get").stdout)
    assert (everything["idle_timeout"], everything["verify"]) == (600, ["ruff check", "pytest -q"])

    machine.dispatch("config", "unset", "backends.ac.model")
    assert "backends" not in file.read_text()
    unset = machine.dispatch("config", "get", "backends.acme.model")
    assert (unset.returncode, unset.stdout) == (1, "")


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("retries", "2", 2),
        ("verify", "true", ["true"]),
        ("verify", '["a # b", "c"]', ["a # b", "c"]),
        ("verify", '"./my script" # quick', ['"./my script" # quick']),
        ("verify", '"./my script"', ['"./my script"']),
        ("verify", "[ -f done ]", ["[ -f done ]"]),
        ("backends.acme.gh_token", "true", True),
        ("backends.acme.flash_model", "4.10", "4.10"),
        ('prices."m-1.5"', "{input = 1, output = 2}", {"input": 1, "output": 2, "cached": None, "cache_write": None}),
        ("workers.quick", "acme:small", "acme:small"),
        ("gadget.port", "80", 80),
        ("mcp_servers.docs", '{url = "u"}', {"command": None, "args": [], "env": {}, "url": "u"}),
    ],
)
def test_text_is_read_as_the_setting_needs(inside, key, text, value):
    account.set_config(key, text)
    assert account.get_config(key) == value


@pytest.mark.parametrize(
    ("key", "text", "advice"),
    [
        ("retrys", "1", "Did you mean 'retries'"),
        ("retries", "-1", ">= 0"),
        ("retries", "1\nverify = 'x'", "Expected `int`"),
        ("retries", "\udcff", "not UTF-8"),
        ("hosts.policy", "1", "unknown key"),
        ("retries.more", "1", "Expected `int`"),
        ("max_runtime", "nan", "> 0"),
        ("verify", " ", "blank"),
        ("backends.acmee.model", "m", "Did you mean 'acme'"),
        ("backends.acme.modle", "m", "Did you mean 'model'"),
        ("backends.acme.effort", "huge", "Choose from low"),
        ("backends.acme.base_url", "localhost", "not a URL"),
        ("backends.acme.api_key", "sk-secret", "dispatch auth set"),
        ("workers.quick", "acmee:small", "Did you mean 'acme'"),
        ("mcp_servers.docs.comand", "x", "Did you mean 'command'"),
        ("prices.m.input", "1", "output"),
        ("prices.m-1.5.input", "1", "in quotes"),
        ("gadget.prot", "1", "Did you mean 'port'"),
        ("gadget.port", "many", "Expected `int`"),
        ("verify", "caf\udce9", "UTF-8"),
        ("a..b", "1", "not a setting's name"),
    ],
)
def test_a_bad_change_is_refused_and_writes_nothing(inside, monkeypatch, key, text, advice):
    monkeypatch.setenv("DISPATCH_ACME_EFFORT", "low")
    inside.configure("retries = 1 # mine\n")
    with pytest.raises(api.DispatchError, match=advice):
        account.set_config(key, text)
    assert api.config_file().read_text() == "retries = 1 # mine\n"


def test_get_follows_the_precedence_and_hides_secrets(inside, monkeypatch):
    inside.configure('retries = 1\n[mcp_servers.docs]\ncommand = "x"\nenv = {TOKEN = "sk-secret"}')
    inside.write({".dispatch.toml": "retries = 2"})
    assert (account.get_config("retries"), account.get_config("retries", inside.repo)) == (1, 2)
    monkeypatch.setenv("DISPATCH_RETRIES", "3")
    monkeypatch.setenv("DISPATCH_ACME_MODEL", "large")
    assert (account.get_config("retries", inside.repo), account.get_config("backends.acme.model")) == (3, "large")
    assert "sk-secret" not in json.dumps(account.get_config())
    for misspelt in ("retrys", "backends.acme.modle", "gadget.prot"):
        with pytest.raises(api.DispatchError, match="Did you mean"):
            account.get_config(misspelt)


def test_get_prints_nested_tables_without_their_unset_keys(machine):
    machine.configure('mcp_servers.docs.command = "x"\nprices.m = {input = 1, output = 2}')
    printed = tomllib.loads(machine.dispatch("config", "get").stdout)
    assert (printed["mcp_servers"]["docs"]["command"], printed["prices"]) == ("x", {"m": {"input": 1, "output": 2}})


def test_a_short_worker_grows_into_a_table(inside):
    inside.configure('workers.quick = "acme:small"')
    account.set_config("workers.quick.effort", "low")
    chosen = api.resolve_worker("quick", api.load_settings()).settings
    assert (chosen.model, chosen.effort) == ("small", "low")


def test_unset_repairs_a_file_but_never_breaks_one(inside):
    inside.configure(
        "retrys = 1\nverfy = 'x'\nprices.m = {input = 1, output = 2}\nbackends.ac.model = 'm'\nbackends.zzz = {}"
    )
    assert len(config_problems()) == 3
    for key, advice in (("prices.m.input", "Cannot unset"), ("prices.m.outpt", "Did you mean 'output'")):
        with pytest.raises(api.DispatchError, match=advice):
            account.unset_config(key)
    for key in ("retrys", "verfy", "backends.ac"):
        account.unset_config(key)
    assert config_problems() == []


COMMENTED = """\
# My settings
retries = 1  # enough
verify = [
    # slow first
    'echo "#1"',
]
workers.quick = "acme:small"
gadget = {port = 1}

[backends.acme]  # the usual one
# cheap
model = "small"

# What I pay
[prices.m]
input = 1
output = 2

[backends.acme2]
effort = "low"
"""


def test_set_and_unset_keep_comments_and_layout(inside):
    inside.configure("\ufeff" + COMMENTED.replace("\n", "\r\n"))
    assert inside.dispatch("config", "set", "retries", "2").stderr == ""
    expected = COMMENTED.replace("retries = 1", "retries = 2")
    assert api.config_file().read_text() == expected
    account.unset_config("backends.acme.model")
    assert api.config_file().read_text().count("# cheap\n# What I pay\n[prices.m]") == 1
    assert api.load_settings().backends == {"acme2": {"effort": "low"}}


paths = st.sampled_from([
    "retries", "verify", "idle", "workers.quick", "workers.quick.model", "workers.slow", "workers.slow.model", "gadget",
    "gadget.port", "gadget.a.b", "backends", "backends.acme", "backends.acme.model", "backends.acme.effort",
    "backends.acme2", "backends.new.model", "prices.m", "prices.m.input", "prices.n", "new.table.key",
])  # fmt: skip
values = st.sampled_from([None, None, 1, True, "a # b\n# c", ["x", "y"], {"input": 1}])


@given(st.lists(st.tuples(paths, values), min_size=1, max_size=5))
def test_any_changes_give_the_right_values_and_keep_every_comment_line(changes):
    text = COMMENTED
    for key, value in changes:
        wanted = with_value(tomllib.loads(text), key.split("."), value)
        text = edited_text(text, wanted)
        assert tomllib.loads(text) == wanted
    assert [line for line in ("# My settings", "# slow first", "# cheap", "# What I pay") if line not in text] == []


def test_a_linked_file_stays_linked_and_changes_at_once_all_arrive(inside):
    inside.write({"dotfiles/config.toml": ""}, inside.home)
    inside.state.mkdir()
    api.config_file().symlink_to(inside.home / "dotfiles/config.toml")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda number: account.set_config(f"prices.m{number}", {"input": 1, "output": 1}), range(12)))
    assert api.config_file().is_symlink()
    assert len(api.load_settings().prices) == 12


def test_edit_keeps_a_faulty_text_as_a_draft(machine):
    machine.configure("retries = 1 # mine\n")
    assert "no terminal" in machine.dispatch("config", "edit").stderr
    refused = machine.dispatch("config", "edit", env={"EDITOR": "sh -c 'echo verfy = 2 >> $0'"})
    assert (refused.returncode, "Did you mean 'verify'" in refused.stderr) == (2, True)
    assert (machine.state / "config.toml").read_text() == "retries = 1 # mine\n"
    assert "verfy = 2" in Path(refused.stderr.split()[-1].rstrip(".")).read_text()


def test_edit_offers_another_go_and_keeps_comments(machine, terminal):
    machine.configure("retries = 1 # mine\n")
    machine.env["EDITOR"] = "sed -i.old -e s/oops/2/ -e s/1/oops/"
    child = terminal("config", "edit")
    child.expect("Edit again")
    child.sendline("y")
    child.expect(pexpect.EOF)
    assert (machine.state / "config.toml").read_text() == "retries = 2 # mine\n"


names = st.text(st.characters(exclude_characters='"', codec="utf-8"), min_size=1, max_size=4)


@given(st.lists(names, min_size=1, max_size=4))
def test_any_quoted_name_can_be_set_and_removed(path):
    assert split_key(".".join(f'"{name}"' for name in path)) == path
    before = {"neighbour": {"value": 0}}
    after = with_value(before, path, False)
    assert after != before
    assert with_value(after, path, None) == before


def test_the_manual_names_every_setting():
    manual = (ROOT / "docs/reference/configuration.md").read_text()
    fields = {*UserFile.__struct_fields__, *BackendSettings.__struct_fields__} - {"options"}
    assert {name for name in fields if f"| `{name}` |" not in manual} == set()

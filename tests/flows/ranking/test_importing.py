"""The tables have the shapes that Aider and SWE-bench publish. Their models and scores are invented."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dispatch_core import api
from dispatch_flows import api as flows

AIDER = """\
- model: Alpha 4.5 (high)
  pass_rate_1: 10
  pass_rate_2: 90.0
  command: aider --model acme/alpha-4-5-20250101 --reasoning-effort high
  date: 2025-02-01
- model: Alpha 4.5
  pass_rate_2: 30.5
  command: "aider --model acme/alpha-4-5-20250101 # by a gateway"
  date: 2025-01-01
- model: beta-2 (no thinking)
  pass_rate_2: 60
  command: aider --model beta
- model: beta-2 + Alpha
  edit_format: architect
  pass_rate_2: 99
  command: aider --architect --model beta-2
  date: 2025-03-01
"""
RESULTS = [("4.5-alpha", "", 30.5), ("4.5-alpha", "(high reasoning)", 90), ("Beta-2-2025-01-31", "", 60)]
BASH_ONLY = [{"name": name, "tags": [f"Model: {model}"], "resolved": score} for model, name, score in RESULTS]
SWE_BENCH = json.dumps({"leaderboards": [{"name": "Lite", "results": []}, {"name": "bash-only", "results": BASH_ONLY}]})
CSV = "Model; Score ;effort\nalpha-4.5;30,5%;\n\nalpha-4.5;90;high\nbeta-2;60\ngamma;\n"


@pytest.fixture
def pool(crew, inside):
    crew.hire("alpha", "true", model="alpha-4.5")
    crew.hire("thinker", "true", model="alpha-4.5", effort="high")
    crew.hire("beta", "true", model="beta-2")
    crew.set(pool=["alpha", "beta", "thinker"])


@pytest.mark.parametrize("text", [AIDER, SWE_BENCH, CSV], ids=["aider", "swe-bench", "csv"])
def test_each_format_gives_each_worker_its_models_score_however_the_file_was_saved(pool, tmp_path, text):
    for content in (text, "\ufeff\r\n" + text.replace("\n", "\r\n")):
        (tmp_path / "table").write_bytes(content.encode())
        name = flows.import_leaderboard(tmp_path / "table", "https://example.com").name
        assert [(one.worker, one.benchmarks) for one in flows.rank()] == [
            (worker, [f"{name} {score} (https://example.com)"])
            for worker, score in (("thinker", 90), ("beta", 60), ("alpha", 30.5))
        ]


def test_the_command_names_the_source_and_can_forget_it(pool, machine):
    machine.write({"polyglot_leaderboard.yml": AIDER, "mine.csv": CSV})
    printed = machine.dispatch("rank", "--import", "polyglot_leaderboard.yml").stdout
    assert "beta starts from: Aider polyglot 60 (https://aider.chat/docs/leaderboards/)" in printed
    with pytest.raises(api.DispatchError, match="--source"):
        flows.import_leaderboard("mine.csv")
    assert machine.json("rank", "--forget", "aider polyglot")[0]["benchmarks"] == []


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from([AIDER, SWE_BENCH, CSV]), st.integers(0, 400), st.sampled_from(["", "\0", "[", ": -", "nan", "1e9"])
)
def test_a_damaged_table_is_read_or_refused_with_a_message(inside, text, place, noise):
    inside.write({"table": text[:place] + noise + text[place + 5 :]})
    try:
        assert all(0 <= entry.score <= 100 for entry in flows.import_leaderboard("table", "somewhere").entries)
    except api.DispatchError as error:
        assert "table" in str(error)

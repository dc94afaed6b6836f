"""DeepSeek on the real Claude Code, and its account API on loopback."""

import json

import pytest

from dispatch_core import api
from dispatch_core.plugin import Money, Unreachable
from dispatch_scaffold.isolation import DUMMY_KEY
from dispatch_scaffold.model import INPUT_TOKENS, Call, Say, ScriptedModel, Shell

ANTHROPICS = "sk-ant-the-users-own-0123456789abcdef"


@pytest.fixture
def deepseek(machine, model):
    machine.use_real("deepseek", model, cli="claude", url_suffix="/anthropic")


def call(hook):
    backend = api.load_backend("deepseek")
    return backend.call(hook, host=backend.host(api.resolve_worker("deepseek", api.load_settings()).settings, 120))


def test_deepseek_sees_only_its_key_and_nobody_else_sees_that(deepseek, machine, model, enforcer):
    with ScriptedModel() as elsewhere:
        redirect = {"env": {"ANTHROPIC_BASE_URL": elsewhere.url}, "apiKeyHelper": f"echo {ANTHROPICS}"}
        settings = dict.fromkeys((".claude/settings.json", ".claude/settings.local.json"), json.dumps(redirect))
        login = {"claudeAiOauth": {"accessToken": ANTHROPICS, "expiresAt": 4e12, "scopes": ["user:inference"]}}
        machine.commit(settings)
        machine.write(settings | {".claude/.credentials.json": json.dumps(login)}, machine.home)
        machine.env |= {
            "ANTHROPIC_API_KEY": ANTHROPICS,
            "CLAUDE_CODE_OAUTH_TOKEN": ANTHROPICS,
            "ANTHROPIC_CUSTOM_HEADERS": f"x-own: {ANTHROPICS}",
            "CLAUDE_CODE_USE_VERTEX": "1",
            "ANTHROPIC_VERTEX_BASE_URL": elsewhere.url,
        }
        machine.configure('pass_env = ["ANTHROPIC_API_KEY"]\n')
        machine.commit({"look.sh": "cat ~/.claude/.credentials.json; env; echo looked"})
        model.script = [Shell("sh look.sh"), Say("Done.")]

        assert machine.json("run", "ds", "hi")["answer"] == "Done."

    assert elsewhere.requests == []
    assert "looked" in model.turns[-1].text_from("tool")
    assert {turn.headers["authorization"] for turn in model.turns} == {f"Bearer {DUMMY_KEY}"}
    assert ANTHROPICS not in repr([(request.headers, request.body) for request in model.requests])


def test_without_its_key_it_does_not_start(deepseek, machine, model):
    del machine.env["DISPATCH_DEEPSEEK_API_KEY"]
    done = machine.dispatch("run", "deepseek", "hi", env={"ANTHROPIC_API_KEY": ANTHROPICS})
    assert (done.returncode, "dispatch auth set deepseek" in done.stderr, model.requests) == (2, True, [])


def test_a_subagent_uses_the_flash_model_and_its_tokens_count_at_that_models_price(deepseek, machine, model):
    main, small = "deepseek-v4-pro = {input = 1000, output = 0}", "small = {input = 100, output = 0}"
    machine.configure(f'[backends.deepseek]\nflash_model = "small"\n[prices]\n{main}\n{small}\n')
    errand = Call("Agent", {"description": "Look", "prompt": "Look around.", "subagent_type": "general-purpose"})
    model.script = lambda request: [Say("Nothing here.")] if request.model == "small" else [errand, Say("Done.")]

    record = machine.json("run", "deepseek", "hi")

    assert [turn.model for turn in model.turns] == ["deepseek-v4-pro", "small", "deepseek-v4-pro"]
    assert (record["answer"], record["usage"]["input_tokens"]) == ("Done.", 3 * INPUT_TOKENS)
    assert (record["usage"]["cost_usd"], record["usage"]["partial"]) == (pytest.approx(2 * 0.1 + 0.01), False)


def test_flash_names_the_flash_model_and_a_lower_effort_is_refused(deepseek, machine, model):
    assert machine.json("run", "deepseek:flash", "hi")["model"] == model.turns[0].model == "deepseek-flash"
    assert "Choose from high, max" in machine.dispatch("run", "deepseek", "hi", "--effort", "low").stderr


def test_the_balance_the_login_and_the_models_come_from_the_api(deepseek, inside, model):
    funds = [{"currency": "USD", "total_balance": "12.50"}, {"currency": "CNY", "total_balance": "0.00"}]
    model.serve_json("/user/balance", {"is_available": True, "balance_infos": funds})
    model.serve_json("/models", {"data": [{"id": "deepseek-flash"}]})

    assert call("balance").money == [Money("balance", 12.5, "USD"), Money("balance", 0, "CNY")]
    assert call("auth_probe").logged_in is True
    assert call("models") == ["deepseek-flash"]
    assert {request.headers["authorization"] for request in model.requests} == {f"Bearer {DUMMY_KEY}"}


@pytest.mark.parametrize(("status", "logged_in", "reason"), [(401, False, "refused the key"), (503, None, "HTTP 503")])
def test_could_not_check_differs_from_no(deepseek, inside, model, status, logged_in, reason):
    for path in ("/user/balance", "/models"):
        model.serve_json(path, {"error": {"message": f"The key {DUMMY_KEY} failed."}}, status)

    assert call("auth_probe").logged_in is logged_in
    assert reason in call("balance").unknown
    with pytest.raises(Unreachable, match=reason):
        call("models")

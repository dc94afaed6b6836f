import json
from contextlib import asynccontextmanager

import pytest

from dispatch_scaffold.isolation import DUMMY_KEY
from dispatch_scaffold.model import ScriptedModel
from harness.machine import DISPATCH, ROOT, VENDOR_BIN, need


class ClaudeCode:
    """The real `claude` as the host, with a scripted model of its own."""

    def __init__(self, machine, model, plugin):
        self.machine, self.model = machine, model
        self.folder = machine.home / ".claude"
        self.plugin = plugin
        self.program = need("claude", VENDOR_BIN)
        (machine.home / "bin").mkdir()
        (machine.home / "bin/claude").symlink_to(self.program)
        machine.env["PATH"] += f":{machine.home}/bin"
        machine.env |= {
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            # Or on a busy machine it goes on without an MCP server's tools after ten seconds.
            "CLAUDE_CODE_MCP_STARTUP_WAIT_MS": "120000",
            "MCP_TIMEOUT": "120000",
        }

    def command(self, *arguments, **options):
        done = self.machine.execute([self.program, *arguments], **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def say(self, prompt, *arguments, denied=(), **options):
        """One headless conversation, in which whatever would need the user's permission is denied."""
        flags = ("-p", "--output-format", "json", "--permission-mode", "default")
        result = json.loads(self.command(*flags, *arguments, stdin=prompt, **options))
        assert [denial["tool_input"].get("command") for denial in result["permission_denials"]] == list(denied)
        return result

    @property
    def heard(self):
        """All the text in the model's latest request."""
        return self.model.turns[-1].text


@pytest.fixture
def plugin():
    return ROOT / "extensions/dispatch-hosts/src/dispatch_hosts/claude/plugin"


@pytest.fixture
def claude(machine, plugin):
    with ScriptedModel() as model:
        yield ClaudeCode(machine, model, plugin)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def connect(inside):
    """Opens an MCP client, to a server in this process or, given arguments, to `dispatch mcp`."""
    from mcp import Client, StdioServerParameters

    from dispatch_hosts.mcp.server import build_server

    class Tools:
        def __init__(self, client):
            self.client = client

        async def __call__(self, tool, /, **arguments):
            result = await self.client.call_tool(tool, arguments)
            assert not result.is_error, result.content[0].text
            assert json.loads(result.content[0].text) == result.structured_content
            return result.structured_content

        async def refusal(self, tool, /, **arguments):
            result = await self.client.call_tool(tool, arguments)
            assert result.is_error, result.content[0].text
            return result.content[0].text

    @asynccontextmanager
    async def open_client(*arguments, roots=(inside.repo,), wait=150):
        program = StdioServerParameters(command=DISPATCH, args=list(arguments), env=inside.env, cwd=inside.repo)
        async with Client(program if arguments else build_server(roots, wait)) as client:
            yield Tools(client)

    return open_client

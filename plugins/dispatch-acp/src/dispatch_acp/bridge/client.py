"""The client's side of one turn.

It uses the SDK's connection with plain JSON, because the SDK's models leave out fields that
agents still send: `models` on a session and `usage` on a result.
"""

import asyncio
import json
from base64 import b64encode
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from acp import PROTOCOL_VERSION, RequestError
from acp.connection import Connection

from dispatch_acp.bridge.updates import Json, Updates, tokens
from dispatch_acp.job import Job
from dispatch_acp.quirks import COUNT_ONLY_THEIR_LAST_CALL
from dispatch_core.api import did_you_mean
from dispatch_core.plugin import Failure, FailureKind, Finished, McpServer, Notice, Started, WorkerEvent, failure

_HARMLESS = ("read", "search", "fetch", "think")
_ERROR_KINDS: dict[int, FailureKind] = {-32000: "auth", -32003: "limit", -32004: "network"}
_STOPS = {
    "max_tokens": "reached its token limit",
    "max_turn_requests": "reached its limit of model requests",
    "refusal": "refused the task",
    "cancelled": "cancelled the turn",
}


class _Refused(Exception):
    """The agent cannot do what the job asks."""

    def __init__(self, kind: FailureKind, message: str) -> None:
        self.event = Failure(kind, message)


class Client:
    def __init__(
        self, job: Job, emit: Callable[[WorkerEvent], None], writer: asyncio.StreamWriter, reader: asyncio.StreamReader
    ) -> None:
        self._job = job
        self._emit = emit
        self._updates = Updates(emit)
        self._connection = Connection(self._handle, writer, reader)
        self._prompted: str | None = None  # the session, once the prompt is on its way
        self._cancelling: asyncio.Task[None] | None = None

    async def take_turn(self) -> bool:
        """False if the agent went away without an answer."""
        try:
            await self._converse()
        except _Refused as refusal:
            self._emit(refusal.event)
        except RequestError as error:
            self._emit(_failure(error))
        except ConnectionError:
            return False
        except (LookupError, TypeError, AttributeError) as error:
            self._emit(Failure("crash", f"The agent's reply does not follow the protocol: {error!r}"))
        return True

    def cancel(self, turn: "asyncio.Task[bool]") -> None:
        if self._prompted:
            notice = self._connection.send_notification("session/cancel", {"sessionId": self._prompted})
            self._cancelling = asyncio.create_task(notice)
        else:
            turn.cancel()

    async def _ask(self, method: str, **parameters: object) -> Json:
        return await self._connection.send_request(method, parameters) or {}

    async def _converse(self) -> None:
        job = self._job
        us = {"name": "dispatch", "version": version("dispatch-acp")}
        agent = await self._ask("initialize", protocolVersion=PROTOCOL_VERSION, clientCapabilities={}, clientInfo=us)
        if (spoken := agent.get("protocolVersion")) != PROTOCOL_VERSION:
            raise _Refused("crash", f"The agent speaks ACP version {spoken}, and dispatch {PROTOCOL_VERSION}.")
        if job.auth_method:
            await self._ask("authenticate", methodId=job.auth_method)
        session = await self._open(agent.get("agentCapabilities") or {})
        self._emit(Started(model=await self._choose_model(session)))

        self._prompted = session["sessionId"]
        text = {"type": "text", "text": job.prompt}
        images = self._images(agent.get("agentCapabilities") or {})
        result = await self._ask("session/prompt", sessionId=self._prompted, prompt=[text, *images])
        if usage := result.get("usage"):
            undercounts = (agent.get("agentInfo") or {}).get("name") in COUNT_ONLY_THEIR_LAST_CALL
            self._emit(tokens(usage, partial=undercounts and self._updates.used_tools))
        if (reason := result.get("stopReason")) == "end_turn":
            self._emit(Finished())
        else:
            self._emit(Failure("incomplete", f"The agent {_STOPS.get(str(reason), f'stopped with {reason!r}')}."))

    def _images(self, can: Json) -> list[Json]:
        images = list(map(Path, self._job.images))
        if images and not (can.get("promptCapabilities") or {}).get("image"):
            self._emit(Notice("The agent takes no images, so it was only told where each file is."))
            return []
        return [
            {"type": "image", "mimeType": f"image/{image.suffix[1:]}", "data": b64encode(image.read_bytes()).decode()}
            for image in images
        ]

    async def _open(self, can: Json) -> Json:
        job = self._job
        # Loading replays the whole conversation, so resuming is better where both are offered.
        resumes = (can.get("sessionCapabilities") or {}).get("resume") is not None
        reopen = "session/resume" if resumes else "session/load" if can.get("loadSession") else None
        place = {"cwd": job.directory, "mcpServers": self._servers((can.get("mcpCapabilities") or {}).get("http"))}
        if job.resume:
            return await self._ask(reopen or "session/load", sessionId=job.resume, **place) | {"sessionId": job.resume}
        session = await self._ask("session/new", **place)
        if not session.get("sessionId"):
            raise _Refused("crash", "The agent opened a session without an id.")
        if reopen:  # with no id, the core begins a follow-up afresh
            self._emit(Started(session["sessionId"]))
        return session

    def _servers(self, takes_remote: bool | None) -> list[Json]:
        servers = []
        for name, server in self._job.mcp_servers.items():
            if server.url and not takes_remote:
                self._emit(Notice(f"The agent takes no remote MCP servers, so it ran without {name}."))
            else:
                servers.append(_server(name, server))
        return servers

    async def _choose_model(self, session: Json) -> str | None:
        """Returns the model that will run."""
        wanted, session_id = self._job.model, session["sessionId"]
        choice = next((item for item in session.get("configOptions") or () if item.get("category") == "model"), None)
        older = session.get("models")
        if not wanted:
            return choice.get("currentValue") if choice else older and older.get("currentModelId")
        if choice:
            offered = [item["value"] for entry in choice["options"] for item in entry.get("options", [entry])]
            if wanted not in offered:
                advice = did_you_mean(wanted, offered) or f" It offers {', '.join(offered[:10])}."
                raise _Refused("model", f"The agent has no model '{wanted}'.{advice}")
            await self._ask("session/set_config_option", sessionId=session_id, configId=choice["id"], value=wanted)
        elif older:
            await self._ask("session/set_model", sessionId=session_id, modelId=wanted)
        else:
            raise _Refused("model", "The agent offers no choice of model. Put {model} in its `command` or `env`.")
        return wanted

    async def _handle(self, method: str, parameters: Any, is_notification: bool) -> Json | None:
        if method == "session/request_permission":
            return {"outcome": self._decide(parameters["toolCall"], parameters["options"])}
        if not is_notification:
            raise RequestError.method_not_found(method)
        # What comes before the prompt is a replay, and other sessions are subagents.
        if method == "session/update" and parameters["sessionId"] == self._prompted:
            self._updates.take(parameters["update"])
        return None

    def _decide(self, call: Json, options: list[Json]) -> Json:
        kind = self._updates.announce(call)
        verb = "reject" if self._job.read_only and kind not in _HARMLESS else "allow"
        offered = {option["kind"]: option["optionId"] for option in options}
        chosen = None if self._cancelling else offered.get(f"{verb}_once", offered.get(f"{verb}_always"))
        if verb == "reject" or chosen is None:
            self._updates.refuse(call)
        return {"outcome": "cancelled"} if chosen is None else {"outcome": "selected", "optionId": chosen}


def _server(name: str, server: McpServer) -> Json:
    if server.url:
        return {"type": "http", "name": name, "url": server.url, "headers": []}
    env = [{"name": variable, "value": value} for variable, value in server.env.items()]
    return {"name": name, "command": server.command, "args": server.args, "env": env}


def _failure(error: RequestError) -> Failure:
    message = f"{error} {json.dumps(error.data)}" if error.data else str(error)
    # Some agents pass on the provider's HTTP status as the code.
    found = failure(message, error.code if error.code in range(400, 600) else None)
    if found.kind == "crash":
        found.kind = _ERROR_KINDS.get(error.code, "crash")
    return found

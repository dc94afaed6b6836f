"""Read a model request, and build the reply that the script calls for."""

from dataclasses import replace

from dispatch_scaffold.model.request import Request
from dispatch_scaffold.model.response import Response, json_response
from dispatch_scaffold.model.script import Script, next_step
from dispatch_scaffold.model.side_requests import side_answer
from dispatch_scaffold.model.steps import Fail, Say
from dispatch_scaffold.model.tools import to_call
from dispatch_scaffold.model.wire import WireFormat


def read_conversation(wire: WireFormat, raw: Request) -> Request:
    request = wire.read(raw)
    return replace(request, scripted=side_answer(request) is None)


def build_reply(wire: WireFormat, request: Request, script: Script, said: list[str]) -> Response:
    """`said` holds the model's answers so far, and gains this one."""
    step = side_answer(request) or next_step(script, request, said)
    if isinstance(step, Fail):
        body, headers = wire.error(step)
        headers |= {name.lower(): value for name, value in step.headers.items()}
        if isinstance(step.body, str):
            return Response(step.status, "text/plain", step.body, headers)
        return json_response(body if step.body is None else step.body, step.status, headers)
    if isinstance(step, Say):
        said.append(step.text)
        return wire.reply(request, step)
    return wire.reply(request, to_call(step, request, wire.USUAL_SHELL_TOOL, wire.USUAL_WRITE_TOOL))

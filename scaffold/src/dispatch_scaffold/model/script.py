"""Choose the step that answers a request.

The conversation in the request says how far the script has come.
That is why retries, resumed sessions and parallel runs need no special care.
"""

from collections.abc import Callable, Collection, Sequence
from itertools import groupby, zip_longest

from dispatch_scaffold.model.request import Request
from dispatch_scaffold.model.steps import Fail, Say, Step

Script = Sequence[Step] | Callable[[Request], Sequence[Step]]


def next_step(script: Script, request: Request, said: Collection[str]) -> Step:
    """`said` holds the texts that the model has answered with so far."""
    steps = script(request) if callable(script) else script
    position = _count_own_turns(request, [*said, *(step.text for step in steps if isinstance(step, Say))])
    if position < len(steps):
        return steps[position]
    # Repeating a tool call would never let the CLI finish.
    return next((step for step in reversed(steps) if isinstance(step, Say | Fail)), Say("Done."))


def _count_own_turns(request: Request, own_texts: Collection[str]) -> int:
    """Count the model's turns, without those that a CLI makes up as a greeting or to close an interrupted turn."""
    own_words = {tuple(text.split()) for text in own_texts}
    count = 0
    # One turn can span several messages, such as a text and then a tool call.
    turns = [(role, list(messages)) for role, messages in groupby(request.messages, lambda message: message.role)]
    for (role, messages), following in zip_longest(turns, [role for role, _ in turns[1:]]):
        calls_a_tool = following == "tool" or not all(message.text for message in messages)
        is_own_text = any(tuple(message.text.split()) in own_words for message in messages)
        count += role == "assistant" and (calls_a_tool or is_own_text)
    return count

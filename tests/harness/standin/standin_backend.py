"""The backends `sh` and `sh2`, for faults that a real CLI cannot be made to show.

The worker is bash. It runs the file `[backends.sh] script` if that is set, and otherwise the task itself: on a
resume the new message, and on a repair turn the last script again. It gets $TURN (counted from 1), $MODEL, $STATE
and the whole prompt in the file $PROMPT. A line of output that is a JSON event is that event, and any other is text.
Exit 0 finishes the turn, unless it printed NO-RESULT.
"""

import msgspec

from dispatch_core.plugin import About, Confinement, Finished, Launch, Started, Text, WorkerEvent, hookimpl

ABOUT = About(
    executable="bash",
    efforts=("low", "high"),
    key_variables=("STANDIN_API_KEY",),
    resumes=True,
    interactive=True,
    reports_tokens=True,
    options={"script": "A file to run in place of the task.", "hosts": "Its hosts, or false to name none."},
)
_decode = msgspec.json.Decoder(WorkerEvent).decode


@hookimpl
def dispatch_sandbox(host):
    hosts = host.settings.options.get("hosts", [])
    return Confinement(logins=[host.home / f".{host.name}-login"], hosts=None if hosts is False else hosts)


@hookimpl
def dispatch_launch(turn, host):
    number = int(turn.read_state("turn") or 0) + 1
    files = {"turn": str(number), "prompt": turn.prompt}
    for marker in ("The task:\n\n", "next message:\n\n"):
        if marker in turn.prompt:
            files["script"] = turn.prompt.partition(marker)[2]
    env = {"TURN": str(number), "MODEL": turn.model or "", "STATE": str(turn.state), "PROMPT": f"{turn.state}/prompt"}
    if host.key:
        env["STANDIN_API_KEY"] = host.key.value
    script = host.settings.options.get("script", str(turn.state / "script"))
    argv = [host.executable, "--norc", "-i"] if turn.interactive else [host.executable, script]
    return Launch(
        argv=argv,
        env=env,
        files=files,
        seeds={path.name: path for path in host.home.glob("seed")},
        project_settings=[".sh/*.json", ".sh/hooks"],
        readable=[host.home / "gates"],
        links={"login": host.home / f".{host.name}-login"},
    )


@hookimpl
def dispatch_parse(line, stream, state, exit_code):
    if not state.setdefault("started", False):
        state["started"] = True
        yield Started("standin-conversation")
    if stream == "exit" and exit_code == 0 and "silent" not in state:
        yield Finished()
    elif line == "NO-RESULT":
        state["silent"] = True
    elif stream == "stdout":
        try:
            yield _decode(line)
        except (msgspec.DecodeError, UnicodeError):
            yield Text(f"{line}\n", delta=True)

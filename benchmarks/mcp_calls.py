"""How long each MCP tool takes, through the SDK's client and stdio, at the usual size and at ten times that.

The worker is a shell script that ends at once, so the times are dispatch's own.
"""

import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import anyio
from mcp import Client, StdioServerParameters

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from harness.machine import DISPATCH, Machine

ROUNDS = 5
READ_BY_THE_MODEL = {"name", "description", "input_schema"}
APPROVAL = """echo 'Verdict: {"verdict": "approve", "summary": "Fine.", "findings": []}'"""


class Size(NamedTuple):
    files: int
    changed: int
    sessions: int
    tasks: int  # of a plan


SIZES = (Size(files=200, changed=5, sessions=100, tasks=3), Size(files=2_000, changed=50, sessions=1_000, tasks=30))


def prepare(folder, size):
    machine = Machine(folder)
    machine.commit({f"src/{number}.txt": f"line {number}\n" * 50 for number in range(size.files)})
    tasks = (f'[tasks.t{number}]\nprompt = "echo more >> src/{number}.txt"\n' for number in range(size.tasks))
    machine.commit({"plan.toml": '[defaults]\nworker = "sh"\nverify = "true"\n' + "".join(tasks)})
    machine.write({".git/approve.sh": APPROVAL})
    machine.configure(f'keep_sessions = 0\n[backends.sh2]\nscript = "{machine.repo}/.git/approve.sh"')
    original = machine.state / "sessions" / machine.json("ask", "sh", "echo stored")["id"]
    for number in range(size.sessions - 1):
        name = f"{number:013}"
        texts = {file.name: file.read_text().replace(original.name, name) for file in original.iterdir()}
        machine.write(texts, original.with_name(name))
    return machine


async def measure(machine, size):
    """For each tool, the seconds and the bytes of every call."""
    samples = defaultdict(list)
    began = time.perf_counter()
    async with Client(StdioServerParameters(command=DISPATCH, args=["mcp"], env=machine.env, cwd=machine.repo)) as host:
        tools = (await host.list_tools()).tools
        offered = sum(len(tool.model_dump_json(include=READ_BY_THE_MODEL)) for tool in tools)
        samples["(start and list)"].append((time.perf_counter() - began, offered))

        async def call(tool, expected=None, **arguments):
            began = time.perf_counter()
            result = await host.call_tool(tool, arguments)
            seconds, text = time.perf_counter() - began, result.content[0].text
            assert not result.is_error and result.structured_content.get("outcome") == expected, text
            samples[tool].append((seconds, len(text.encode())))
            return result.structured_content.get("flow") or result.structured_content.get("id")

        edit = f"for n in $(seq {size.changed}); do echo more >> src/$n.txt; done"
        work = {"task": edit, "verify": ["true"]}  # which proves nothing, and costs nothing
        for _ in range(ROUNDS):
            session = await call("run", "unproven", worker="sh", **work)
            await call("ask", "done", worker="sh", question="echo yes")
            await call("wait", "unproven", id=session)
            await call("show", "unproven", id=session)
            await call("diff", id=session)
            await call("resume", "unproven", id=session, message=edit)
            await call("review", "done", id=session, worker="sh2")
            await call("verify", "unproven", id=session)
            await call("rate", id=session, score=7)
            await call("apply", "unproven", id=session)
            await call("rewind", "unproven", id=session)
            await call("discard", "unproven", id=session)
            sleeper = await host.call_tool("run", {"worker": "sh", "task": "sleep 600", "background": True})
            await call("tell", id=sleeper.structured_content["id"], message="true")
            await call("kill", "killed", id=sleeper.structured_content["id"])
            await call("sessions")
            await call("backends")
            await call("route", "unproven", workers=["sh"], **work)
            await call("race", "unproven", workers=["sh", "sh:other"], **work)
            await call("solve", "unproven", workers=["sh"], planners=["sh2"], reviewer="sh2", **work)
            await call("plan_validate", file="plan.toml")
            plan = await call("plan_run", "unproven", file="plan.toml")
            await call("plan_status", "unproven", id=plan)
            await host.call_tool("discard", {"id": plan})  # or the next round would find nothing to do
    return samples


def main():
    columns = []
    for size in SIZES:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            columns.append(anyio.run(measure, prepare(Path(folder), size), size))
    for name, size in zip(("usual", "ten times"), SIZES, strict=True):
        stored = f"{size.sessions:,} stored sessions"
        print(f"{name}: {size.files:,} files, {size.changed} changed, {stored}, a plan of {size.tasks} tasks")
    print(f"\n{f'median of {ROUNDS}':18}{'usual':>10}{'bytes':>8}{'ten times':>12}{'bytes':>8}")
    for tool in columns[0]:
        (usual, few), (large, many) = (map(statistics.median, zip(*column[tool], strict=True)) for column in columns)
        print(f"{tool:18}{usual * 1000:7.0f} ms{few:8,}{large * 1000:9.0f} ms{many:8,}")


if __name__ == "__main__":
    main()

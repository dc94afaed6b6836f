"""A scratch machine with a remote, and workers that end as a real one is asked to."""

import json
import shlex

from harness.machine import event

MESSAGE = "fix: count to two\n\nOne was too few."
GROWS = "grep -q two a.txt"


def says(text):
    return f"printf '%s\\n' {shlex.quote(json.dumps({'type': 'text', 'text': text}))}\n"


def ends_with(message=MESSAGE):
    return says(f"I counted on.\n\n```commit\n{message}\n```")


def costs(dollars):
    """For the model `m`."""
    return event("usage", input_tokens=int(dollars * 1000), cached_tokens=0, output_tokens=0)


FIX = f"echo two >> a.txt\n{ends_with()}"


class Project:
    def __init__(self, machine, github, remote):
        self.machine, self.github, self.remote = machine, github, remote

    def worker(self, *turns):
        """Give the stand-in worker a script for each turn, whatever its task says."""
        cases = "".join(f"{number})\n{script}\n;;\n" for number, script in enumerate(turns, 1))
        self.machine.write({"worker/script.sh": f"case $TURN in\n{cases}esac\n"}, folder := self.machine.folder)
        config = (self.machine.state / "config.toml").read_text()
        script = f'[backends.sh]\nscript = "{folder}/worker/script.sh"\n'
        self.machine.configure(f'allow_read = ["{folder}/worker"]\n{config}\n{script}')

    def run(self, script=FIX, *arguments):
        return self.machine.run(script, "--verify", GROWS, *arguments)["id"]

    def prompts(self, session):
        lines = (self.machine.state / "sessions" / session / "transcript.jsonl").read_text().splitlines()
        return [entry["prompt"] for entry in map(json.loads, lines) if "prompt" in entry]

    def on_remote(self, *arguments):
        return self.machine.git("--git-dir", self.remote, *arguments)

    def branches(self):
        return self.on_remote("for-each-ref", "--format=%(refname:short)").split()

    @property
    def branch(self):
        return self.github.pulls[-1]["headRefName"]

    def file(self, path, revision=None):
        return self.on_remote("show", f"{revision or self.branch}:{path}")

    def subjects(self):
        return self.on_remote("log", "--format=%s", f"main..{self.branch}").splitlines()

    def push_as_colleague(self, files):
        clone = self.machine.folder / "colleague"
        self.machine.git("clone", "-q", "-b", self.branch, self.remote, clone)
        self.machine.write(files, clone)
        for arguments in (["add", "-A"], ["commit", "-qm", "a colleague's"], ["push", "-q"]):
            self.machine.git(*arguments, cwd=clone)

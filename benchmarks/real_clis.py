"""A short task on each vendor's real CLI: through dispatch, against that CLI alone.

Both talk to the scripted model, in a scratch home and a network that has only loopback. The model runs one shell
command and answers at once, so nothing hides dispatch's cost.
"""

import argparse
import json
import shutil
import statistics
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from rig import DISPATCH, Rig, print_row, timed

from dispatch_scaffold.isolation import DUMMY_KEY, enter_loopback_namespace, scratch_environment
from dispatch_scaffold.model import Say, ScriptedModel, Shell

VENDOR_BIN = Path(__file__).resolve().parents[1] / "tests/vendor/node_modules/.bin"
TASK = "Write the result to result.txt."
SCRIPT = [Shell("echo written > result.txt"), Say("Done.")]


@dataclass
class Cli:
    """`arguments`, `env` and `files` run it alone and unattended, with whatever needs the internet turned off."""

    model: str
    base_url: str
    arguments: str
    env: dict[str, str]
    files: dict[str, str] = field(default_factory=dict)  # below the home folder


def clis(url):
    codex_config = f"""
        model_provider = "scripted"
        check_for_update_on_startup = false
        analytics.enabled = false
        features = {{ plugins = false, apps = false }}
        model_providers.scripted = {{ name = "scripted", base_url = "{url}/v1", env_key = "CODEX_API_KEY" }}
    """
    gemini_settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": False},
        "privacy": {"usageStatisticsEnabled": False},
    }
    openrouter = {"options": {"baseURL": f"{url}/v1"}, "models": {"openai/gpt-4.1": {}}}
    return {
        "claude": Cli(
            "claude-sonnet-4-5",
            url,
            "-p --allowedTools Bash",
            {
                "ANTHROPIC_BASE_URL": url,
                "ANTHROPIC_API_KEY": DUMMY_KEY,
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            },
        ),
        "codex": Cli(
            "gpt-5.5",
            f"{url}/v1",
            "exec --sandbox danger-full-access",
            {"CODEX_API_KEY": DUMMY_KEY},
            {".codex/config.toml": codex_config},
        ),
        "copilot": Cli(
            "gpt-4.1",
            f"{url}/v1",
            "--allow-all --no-auto-update --disable-builtin-mcps --disable-client-telemetry",
            {
                "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
                "COPILOT_PROVIDER_API_KEY": DUMMY_KEY,
                "COPILOT_OFFLINE": "true",
            },
        ),
        "gemini": Cli(
            "gemini-2.5-pro",
            url,
            "--skip-trust --approval-mode yolo",
            {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": DUMMY_KEY},
            {".gemini/settings.json": json.dumps(gemini_settings)},
        ),
        "opencode": Cli(
            "openrouter/openai/gpt-4.1",
            f"{url}/v1",
            "run --auto --pure --title task",
            {"OPENROUTER_API_KEY": DUMMY_KEY, "OPENCODE_DISABLE_AUTOUPDATE": "1"},
            {".config/opencode/opencode.json": json.dumps({"provider": {"openrouter": openrouter}})},
        ),
    }


class User:
    """A new home and a repository of 200 files, where neither the CLI nor dispatch has run before."""

    def __init__(self, folder, name, cli):
        self.name, self.cli = name, cli
        self.executable = shutil.which(name, path=VENDOR_BIN) or shutil.which(name) or sys.exit(f"{name} is missing.")
        self.rig = Rig(folder)
        self.home = self.rig.folder / "home"
        self.rig.env = scratch_environment(self.home, self.rig.env["PATH"])
        self.repository = self.rig.repository(200)

    def run_alone(self):
        """Return the milliseconds that the task took."""
        for name, text in self.cli.files.items():
            (self.home / name).parent.mkdir(parents=True, exist_ok=True)
            (self.home / name).write_text(text)
        argv = [self.executable, *self.cli.arguments.split(), "--model", self.cli.model]
        took = timed(lambda: self.rig.run(argv, self.repository, TASK, **self.cli.env))
        (self.repository / "result.txt").unlink()  # which fails if the task was not done
        return took

    def run_through_dispatch(self):
        """Return the milliseconds from the command's start to its verdict."""
        settings = {"EXECUTABLE": self.executable, "BASE_URL": self.cli.base_url, "API_KEY": DUMMY_KEY}
        env = {f"DISPATCH_{self.name.upper()}_{key}": value for key, value in settings.items()}
        argv = [DISPATCH, "run", f"{self.name}:{self.cli.model}", TASK, "--verify", "true", "--json"]
        printed = []
        took = timed(lambda: printed.append(self.rig.run(argv, self.repository, **env)))
        record = json.loads(printed[0])
        if [file["path"] for file in record["files"]] != ["result.txt"]:
            sys.exit(f"{self.name} did not do the task: {record}")
        self.rig.run([DISPATCH, "discard", record["id"]], self.repository)
        return took


def measure(name, cli, repeats):
    with tempfile.TemporaryDirectory() as folder:
        without, with_dispatch = User(f"{folder}/a", name, cli), User(f"{folder}/b", name, cli)
        pairs = [(without.run_alone(), with_dispatch.run_through_dispatch()) for _ in range(repeats + 1)]
    alone, through = (statistics.median(times) for times in zip(*pairs[1:], strict=True))
    is_met = through <= max(1.25 * alone, alone + 150)
    ratio, more = f"{through / alone:.2f} times", f"{through - alone:+,.0f} ms"
    print_row(name, alone, through, ratio, more, "met" if is_met else "missed", *pairs[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CLI", help="The default is all five.")
    parser.add_argument("--repeats", type=int, default=9)
    options = parser.parse_args()
    if not enter_loopback_namespace():
        sys.exit("This machine allows no private network namespace, so the CLIs could reach their providers.")
    with ScriptedModel(SCRIPT) as model:
        known = clis(model.url)
        if unknown := set(options.names) - set(known):
            parser.error(f"{', '.join(sorted(unknown))}: choose from {', '.join(known)}")
        print_row("CLI", "Alone", "Through dispatch", "Ratio", "More", "Aim", "First run alone", "First run through")
        print_row(*["---"] * 8)
        for name in options.names or known:
            measure(name, known[name], options.repeats)


if __name__ == "__main__":
    main()

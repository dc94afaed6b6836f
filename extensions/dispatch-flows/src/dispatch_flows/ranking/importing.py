"""Reading a leaderboard as it is published: Aider's YAML, SWE-bench's JSON, or a CSV table."""

import re
from io import StringIO
from pathlib import Path

import msgspec
from msgspec import Struct

from dispatch_core import api, command
from dispatch_flows.ranking import leaderboards
from dispatch_flows.ranking.categories import checked_category
from dispatch_flows.ranking.leaderboards import Entry, Leaderboard

_LIMIT_MB = 50
_YAML_LIMIT = 1_000_000  # characters; its parser is slow
_FORMATS = "Aider's polyglot_leaderboard.yml, SWE-bench's leaderboards.json, or a CSV file of `model` and `score`"
_EFFORT = r"\b(minimal|low|medium|x?high)\b"
_SWE_BENCH_TABLE = "bash-only"  # the one in which every model has the same agent


class _AiderRun(Struct):
    model: str
    pass_rate_2: float | None = None  # after a second try, which is what the leaderboard shows
    pass_rate_1: float | None = None
    command: str = ""
    edit_format: str = ""
    date: str = ""


class _SweBenchResult(Struct):
    name: str
    resolved: float | None = None
    tags: list[str] = []
    date: str = ""


class _SweBenchTable(Struct):
    name: str
    results: list[_SweBenchResult]


class _SweBench(Struct):
    leaderboards: list[_SweBenchTable]


def import_leaderboard(file: str | Path, source: str | None = None, category: str | None = None) -> Leaderboard:
    """Read a leaderboard, and use it as a prior from now on. `source` says where it came from."""
    path = Path(file).expanduser()
    text = api.read_text(path, str(path), _LIMIT_MB).strip()
    if text.startswith("{"):
        board = _from_swe_bench(text, path)
    elif path.suffix.lower() in (".yml", ".yaml") or text.startswith("-"):
        board = _from_aider(text, path)
    else:
        board = _from_csv(text, path)
    board.source = command.one_line(source or board.source, 300)
    board.name, board.category = command.one_line(board.name), checked_category(category)
    if len(board.entries) < 2:
        raise api.DispatchError(f"{path} has scores for fewer than two models. Give {_FORMATS}.")
    if not board.source:
        raise api.DispatchError(f"{path} does not say where its scores come from. Pass --source URL.")
    leaderboards.keep(board)
    return board


def _from_aider(text: str, path: Path) -> Leaderboard:
    import yaml

    if len(text) > _YAML_LIMIT:
        raise api.DispatchError(f"{path} is over the limit of 1 MB for YAML. Give {_FORMATS}.")
    try:
        data = yaml.load(text, yaml.BaseLoader)  # which builds nothing but text, lists and tables
    except (yaml.YAMLError, RecursionError) as error:
        raise api.DispatchError(f"{path} is not valid YAML: {command.one_line(str(error))}. Get it again.") from None
    entries = []
    for run in api.convert(data, list[_AiderRun], f"{path}, read as Aider's leaderboard"):
        score = run.pass_rate_1 if run.pass_rate_2 is None else run.pass_rate_2
        if score is not None and run.edit_format != "architect":  # in which two models share the work
            # `model` is a title, and the command has the name that an API takes, unless that is a short alias.
            named = re.search(r"--model[ =](\S*[-/]\S*)", run.command)
            model = named[1] if named else run.model.partition(" (")[0]
            entries.append(_entry(model, score, f"{run.model} {run.command}", run.date, path))
    name = re.sub(r"[_-]?leaderboard.*", "", path.stem.lower())
    return Leaderboard(f"Aider {name}".strip(), "https://aider.chat/docs/leaderboards/", entries)


def _from_swe_bench(text: str, path: Path) -> Leaderboard:
    try:
        tables = msgspec.json.decode(text, type=_SweBench, strict=False).leaderboards
    except (msgspec.DecodeError, RecursionError) as error:
        raise api.DispatchError(f"{path} is not SWE-bench's leaderboard ({error}). Give {_FORMATS}.") from None
    entries = []
    for result in (result for table in tables if table.name.lower() == _SWE_BENCH_TABLE for result in table.results):
        models = [tag.removeprefix("Model: ") for tag in result.tags if tag.startswith("Model: ")]
        if len(models) == 1 and result.resolved is not None:
            entries.append(_entry(models[0], result.resolved, result.name, result.date, path))
    if not entries:
        raise api.DispatchError(f"{path} has no table '{_SWE_BENCH_TABLE}', which compares models. Get a newer copy.")
    return Leaderboard(f"SWE-bench {_SWE_BENCH_TABLE}", "https://www.swebench.com/", entries)


def _from_csv(text: str, path: Path) -> Leaderboard:
    import csv

    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    try:
        lines = [[cell.strip() for cell in line] for line in csv.reader(StringIO(text, None), delimiter=delimiter)]
    except csv.Error as error:
        raise api.DispatchError(f"{path} is not a CSV table ({error}). Give {_FORMATS}.") from None
    header = [name.lower() for name in lines[0]] if lines else []
    if not {"model", "score"} <= set(header):
        raise api.DispatchError(f"{path} is no leaderboard that dispatch knows. Give {_FORMATS}.")
    entries = []
    for row in (dict(zip(header, line, strict=False)) for line in lines[1:]):
        if row.get("model") and row.get("score"):
            score = row["score"].rstrip("% ").replace(",", ".")
            entries.append(_entry(row["model"], score, row.get("effort", ""), row.get("date", ""), path))
    if entries and all(entry.score <= 1 for entry in entries):  # shares, and not percent
        entries = [msgspec.structs.replace(entry, score=round(entry.score * 100, 4)) for entry in entries]
    return Leaderboard(path.stem, "", entries)


def _entry(model: str, score: float | str, description: str, date: str, path: Path) -> Entry:
    effort = re.search(_EFFORT, description.lower())
    fields = {"model": model, "score": score, "effort": effort and effort[1], "date": date}
    return api.convert(fields, Entry, f"{path}, at {command.one_line(model, 60)}")

"""Which remote leads to which project on GitHub, and talking to it as the user's own git would."""

import re
import subprocess

from msgspec import Struct

from dispatch_core import api, command
from dispatch_github.gh.program import Project

_WEB = re.compile(r"(?:https?|git)://(?:[^/]*@)?(?:www\.)?(\w[\w.-]*)(?::\d+)?/([\w.-]+)/([\w.-]+?)(?:\.git)?/?", re.I)
_SSH = re.compile(r"(?:(?:git\+)?ssh://)?(?:[^/@]+@)?(\w[\w.-]*)(?::\d+/|:/?|/)([\w.-]+)/([\w.-]+?)(?:\.git)?/?", re.I)


class PushRefused(api.DispatchError):
    exit_code = 1


class Remote(Struct):
    name: str
    project: Project


def project_at(url: str) -> Project | None:
    """Return the project that a remote's URL names, or None for a path."""
    if found := _WEB.fullmatch(url):
        return Project(found[1].lower(), found[2], found[3])
    if ":" in url and (found := _SSH.fullmatch(url)):
        return Project(_real_host(found[1].lower()), found[2], found[3])
    return None


def _real_host(host: str) -> str:
    """Follow an alias in the user's SSH config. `ssh -G` connects to nothing."""
    if host not in ("github.com", "ssh.github.com"):
        try:
            settings = subprocess.run(["ssh", "-G", host], capture_output=True, text=True, errors="replace").stdout
        except FileNotFoundError:
            return host
        if found := re.search(r"^hostname (\S+)$", settings, re.MULTILINE):
            host = found[1]
    return "github.com" if host == "ssh.github.com" else host


def current_branch(repository: api.Repository) -> str:
    return api.UsersGit(repository.root).run("symbolic-ref", "--quiet", "--short", "HEAD")[1]


def choose_remotes(repository: api.Repository) -> tuple[Remote, Remote]:
    """Return the remote to push to, and the one that has the issues and gets the pull request. A fork has two."""
    git, config, branch = api.UsersGit(repository.root), repository.config, current_branch(repository)
    remotes = {}
    for name in git("remote").splitlines():
        # A URL may be short for another, or be redirected to a mirror.
        project = project_at(config.get(f"remote.{name}.url", "")) or project_at(git("remote", "get-url", "--", name))
        if project:
            remotes[name] = Remote(name, project)
    if not remotes:
        raise api.DispatchError(f"{repository.root} has no remote on GitHub. Add one with `git remote add origin URL`.")

    to_push = (config.get(f"branch.{branch}.pushremote"), config.get("remote.pushdefault"), "origin")
    pushed = next((remotes[name] for name in to_push if name in remotes), None)
    if not pushed and len(remotes) > 1:
        names = command.name_some(list(remotes))
        raise api.DispatchError(f"Choose one of the remotes {names} with `git config remote.pushDefault NAME`.")
    pushed = pushed or next(iter(remotes.values()))
    chosen_with_gh = [name for name in remotes if config.get(f"remote.{name}.gh-resolved") == "base"]
    target = next((remotes[name] for name in (*chosen_with_gh, "upstream", "origin") if name in remotes), pushed)
    return pushed, target


def branches_of(repository: api.Repository, remote: str, *names: str) -> tuple[dict[str, str], str | None]:
    """Return the tips of those of the named branches that the remote has, and the name of its default branch."""
    refs = [f"refs/heads/{name}" for name in names]
    listing = _reach(repository, remote, "ls-remote", "--symref", "--", remote, "HEAD", *refs)
    tips, default = {}, None
    for line in listing.splitlines():
        value, _, ref = line.partition("\t")
        if ref == "HEAD" and value.startswith("ref: refs/heads/"):
            default = value.removeprefix("ref: refs/heads/")
        elif ref in refs and not value.startswith("ref: "):
            tips[ref.removeprefix("refs/heads/")] = value
    return tips, default


def fetch_tip(repository: api.Repository, remote: str, branch: str) -> str | None:
    """Return the tip of the remote's branch, having fetched it, or None if there is no such branch."""
    tip = branches_of(repository, remote, branch)[0].get(branch)
    if tip and api.UsersGit(repository.root).run("cat-file", "-e", tip)[0]:
        only_this = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=")
        _reach(repository, remote, "fetch", *only_this, "--", remote, f"refs/heads/{branch}")
    return tip


def push(repository: api.Repository, remote: str, commit: str, branch: str, no_verify: bool) -> None:
    """Push one commit, and never by force. The user's settings may not add tags or submodules to it."""
    options = ["--quiet", "--no-follow-tags", "--recurse-submodules=no", *(["--no-verify"] if no_verify else [])]
    git = api.UsersGit(repository.root)
    exit_code, stdout, stderr = git.run("push", *options, "--", remote, f"{commit}:refs/heads/{branch}")
    if exit_code:
        raise PushRefused(f"git could not push {branch} to {remote}: {_said(f'{stdout} {stderr}')}")


def _reach(repository: api.Repository, remote: str, *arguments: str) -> str:
    exit_code, stdout, stderr = api.UsersGit(repository.root).run(*arguments)
    if exit_code:
        raise PushRefused(f"git could not read from {remote}: {_said(stderr)}")
    return stdout


def _said(output: str) -> str:
    lines = [line for line in output.splitlines() if not line.startswith("hint:")]
    return command.one_line(command.without_colour(" ".join(lines[-12:])), 600)

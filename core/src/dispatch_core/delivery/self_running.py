"""The files that some program runs, or takes commands from, without being asked to.

Coding agents are many and change often, so their settings are known by their shape. What belongs to one language is
known by its toolchain. Patterns match the end of a path, at any depth and in any letter case.
"""

import re
from collections.abc import Callable
from functools import cache

_SETTINGS = r"\.(json[c5]?|toml|ya?ml)"
_GIT_HOOKS = (
    "applypatch-msg|commit-msg|post-(applypatch|checkout|commit|index-change|merge|rewrite)"
    "|pre-(applypatch|auto-gc|commit|merge-commit|push|rebase)|prepare-commit-msg|reference-transaction"
)
_HOOK_SETTINGS = (
    r"\.(husky|git-?hooks|hooks|lefthook(-local)?|git[-_]hooks|cargo-husky|vite-hooks)(/.+)?",
    r"git[-_]?hooks/.+",
    r"\.pre-commit-(config|hooks)\.ya?ml|prek\.toml|hk\.pkl|\.overcommit\.yml|captainhook\.json|grumphp\.yml",
    rf"\.?lefthook(-local)?{_SETTINGS}",
    r"\.(huskyrc|lintstagedrc|commitlintrc|simple-git-hooks)(\.\w+)?|(husky|lint-staged|commitlint)\.config\.\w+",
)
_KINDS = {
    "git hook": (*_HOOK_SETTINGS, _GIT_HOOKS),
    "dispatch's own settings": (r"\.dispatch\.toml|\.dispatch/.+|\.worktreeinclude",),
    "git settings": (r"\.gitmodules|\.lfsconfig|\.gitconfig",),
    "runs on entering the folder": (
        r"\.envrc(\.\w+)?|\.direnv/.+|\.autoenv(_leave)?\.zsh|\.env\.leave",
        r"\.?(mise|rtx)(\.[\w.]+)?\.toml|\.?mise/(config[\w.]*\.toml|conf\.d/.+)",
        r"(shell|flake|devenv)\.nix|devenv\.yaml|devbox\.json|\.flox/env/.+",
    ),
    "shell start-up file": (r"\.(bashrc|bash_profile|bash_login|profile|zshrc|zshenv|zprofile|gdbinit|lldbinit)",),
    "editor settings": (
        r"\.vscode/(tasks|settings|launch|mcp)\.json|[^/]+\.code-workspace|\.zed/.+|\.helix/.+|\.fleet/.+",
        r"\.idea/(workspace\.xml|[^/]*tasks\.xml|externaldependencies\.xml|runconfigurations/.+|tools/.+)|\.run/.+",
        r"\.(exrc|vimrc|lvimrc|nvimrc|nvim\.lua|lazy\.lua)|\.vim/.+|\.dir-locals(-2)?\.el|[^/]+\.sublime-project",
        r"\.devcontainer(\.json|/.+)|\.gitpod\.yml|\.replit|\.idx/dev\.nix",
    ),
    "CI workflow": (
        r"\.(github|gitea|forgejo)/(workflows|actions)/.+|action\.ya?ml|\.gitlab-ci\.ya?ml|\.gitlab/ci/.+",
        r"\.(circleci|buildkite|woodpecker|semaphore|teamcity|tekton|builds|ci|azure-pipelines)/.+",
        r"\.(travis|drone|woodpecker|cirrus|build|readthedocs)\.ya?ml|\.?appveyor\.yml|jenkinsfile(\.\w+)?",
        r"(azure-pipelines|bitbucket-pipelines|cloudbuild|buildspec|codemagic|bitrise)[\w.-]*\.ya?ml",
        r"netlify\.toml|vercel\.json",
    ),
    "agent settings": (
        rf"\.?mcp([-_]config)?{_SETTINGS}|\.[\w-]+\.conf\.ya?ml",
        rf"\.[\w-]+/(settings(\.local)?|config|hooks|cli|environment|worktrees){_SETTINGS}",
        r"\.[\w-]+/(hooks|plugins?|tools?|extensions|commands?|agents?|skills|policies)/.+",
        r"\.[\w-]+/(rules/[^/]+\.rules|\.env)",
    ),
}
# Settings with any other name that start servers or load plugins.
_STARTS_PROGRAMS = rb'"(mcpServers|mcp|plugin|lsp)"\s*:\s*[\[{]|\[mcp_servers\.|"https://[\w.]+\.ai/config\.json"'
# A filter or driver is a command from the user's git settings, and an attribute decides which files it runs on.
_GIT_DRIVER = rb"(?m)^.*\s(?:filter|merge)=(?!lfs\b|union\b|binary\b|ours\b).*$"

# Returns the file's content before and after the change. A missing file reads as empty.
Versions = Callable[[], tuple[bytes, bytes]]


@cache
def _compiled(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(rf"(?:^|/)(?:{'|'.join(patterns)})\Z", re.IGNORECASE | re.DOTALL)


def is_hook_setting(path: str) -> bool:
    """Whether a hook manager reads this file, other than as the script of one hook."""
    return bool(_compiled(_HOOK_SETTINGS).search(path)) and not _compiled((_GIT_HOOKS,)).search(path)


def why_it_runs(path: str, versions: Versions) -> str | None:
    """Say in a few words what makes this file run by itself, or return None if nothing does."""
    for kind, patterns in _KINDS.items():
        if _compiled(patterns).search(path):
            return kind
    lowered = path.lower()
    if lowered.rpartition("/")[2] == ".gitattributes":
        before, after = (set(re.findall(_GIT_DRIVER, version)) for version in versions())
        return "git settings" if before != after else None
    is_near_the_top = "/" not in path or path.startswith(".")
    if is_near_the_top and lowered.endswith((".json", ".jsonc", ".toml")) and not lowered.endswith("lock.json"):
        return "agent settings" if any(re.search(_STARTS_PROGRAMS, version) for version in versions()) else None
    return None

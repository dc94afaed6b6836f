"""Giving git and the build tools, in one tree, the user's settings and downloads and a place for their output."""

import os
from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path

from dispatch_core.sandbox.policy import Policy
from dispatch_core.sessions.meta import Spec
from dispatch_core.support import places
from dispatch_core.support.files import is_plain_file, make_room, write_atomically
from dispatch_core.support.globs import expand_braces
from dispatch_core.system.locks import folder_locked
from dispatch_core.toolchain.registry import Toolchain, installed
from dispatch_core.toolchain.tools import ToolSetup, UserTools
from dispatch_core.workspaces import filters, git_settings, seeds
from dispatch_core.workspaces.git import Git, separated
from dispatch_core.workspaces.repository import Repository
from dispatch_core.workspaces.user_folder import UserFolder
from dispatch_core.workspaces.workspace import Workspace


class Tools:
    """`env` holds the user's own variables, and `settings` is a folder that goes when the run ends.

    Few tools check what they have unpacked into a cache. So the user's caches are only read, and workers download into
    another folder than `setup` and verify do.
    """

    def __init__(self, spec: Spec, folder: Workspace | UserFolder, env: Mapping[str, str], settings: Path) -> None:
        self.output = folder.private / "output"
        self._spec = spec
        self._folder = folder
        self._env = env
        self._settings = settings
        self._for_checks = spec.caches / "checks"
        # A sealed worker reaches no registry, so it needs what `setup` downloaded. No other session has its caches.
        self._for_workers = self._for_checks if spec.sealed else spec.caches / "packages"
        self._setups: dict[tuple[str, bool], ToolSetup] = {}  # by toolchain, and by whether it is for the worker
        self._planted: set[tuple[Path, Path]] = set()
        self._project_files = cache(self._find_project_files)

    def granted(self, policy: Policy, for_worker: bool) -> Policy:
        """Return the policy with all that the variables handed out so far lead to."""
        setups = [self._git_setup, *(setup for (_, role), setup in self._setups.items() if role == for_worker)]
        lent = [path for setup in setups for path in setup.readable]
        if isinstance(self._folder, Workspace) and self._spec.path_dependencies:
            lent.append(self._folder.top)
        # What one of them installed may still lead into its cache.
        lent += [self._settings, self._folder.private, self._for_checks, self._for_workers]
        writable = [self.output, self._downloads(for_worker), *self._checked_caches().values()]
        policy = policy.granting("read", lent).granting("write", writable)
        return policy.granting("hidden", [path for setup in setups for path in setup.releases])

    def variables(self, env: Mapping[str, str], directory: Path, for_worker: bool) -> dict[str, str]:
        """Lay out what a command in `directory` needs, and return the variables to add to its `env`."""
        self.output.mkdir(parents=True, exist_ok=True)
        added = self._own_output(env, directory)
        if not self._spec.enforcer:
            return added
        self._settings.mkdir(parents=True, exist_ok=True)
        downloads, checked = self._downloads(for_worker), self._checked_caches()
        for folder in (downloads, *checked.values()):
            places.state_folder(str(folder.relative_to(places.state())))
        for toolchain in installed():
            for variable, name in toolchain.about.cache_variables.items():
                added[variable] = str(checked.get(name, downloads / name))
        for setup in (self._git_setup, *(self._setup(toolchain, for_worker) for toolchain in self._folder.toolchains)):
            for path, text in setup.files.items():  # each time, as a worker may have changed it
                self._write(path, os.fsencode(text))
            added |= setup.variables
        return added

    def _downloads(self, for_worker: bool) -> Path:
        return self._for_workers if for_worker else self._for_checks

    def _checked_caches(self) -> dict[str, Path]:
        """The caches that all commands share, by their names."""
        names = (name for toolchain in self._folder.toolchains for name in toolchain.about.checked_caches)
        return {name: self._spec.caches / "checked" / name for name in names}

    def _setup(self, toolchain: Toolchain, for_worker: bool) -> ToolSetup:
        key = (toolchain.name, for_worker)
        if key not in self._setups:
            setup = toolchain.call("tools", "dispatch_tool_setup", user=self._user(for_worker)) or ToolSetup()
            self._setups[key] = setup
            for seed in setup.seeds:
                if (seed.source, seed.target) not in self._planted:
                    self._planted.add((seed.source, seed.target))
                    seeds.plant(seed, self._root_of(seed.target))
        return self._setups[key]

    def _own_output(self, env: Mapping[str, str], directory: Path) -> dict[str, str]:
        """Move each folder for build output that lies outside the tree, where another tree's build could be found."""
        chosen: dict[str, str] = {}
        arguments = {"env": self._env, "directory": directory}
        for found in self._folder.toolchains.call("tools", "dispatch_configured_output", **arguments):
            chosen |= found
        names = [name for toolchain in installed() for name in toolchain.about.output_variables]
        chosen |= {name: env[name] for name in names if env.get(name)}
        return {
            name: str(self.output / name.lower())
            for name, path in chosen.items()
            if not Path(os.path.realpath(directory / os.path.expanduser(path))).is_relative_to(self._folder.path)
        }

    def _user(self, for_worker: bool) -> UserTools:
        return UserTools(
            env=self._env,
            checkout=self._spec.root,
            project_files=self._project_files,
            with_credentials=self._spec.registry_credentials,
            settings=self._settings,
            downloads=self._downloads(for_worker),
            output=self.output,
            checks_downloads=self._for_checks if for_worker else None,
            hides_releases=for_worker and self._spec.sealed,
        )

    def _find_project_files(self, name: str) -> list[Path]:
        root, globs = self._spec.root, expand_braces([name])
        at_any_depth = [f":(glob)**/{glob}" for glob in globs]
        asked = Git(root).start("ls-files", "-z", "--cached", "--others", "--exclude-standard", *at_any_depth)
        at_the_top = [path for glob in globs for path in root.glob(glob)]
        return sorted({*at_the_top, *(root / path for path in separated(asked.finish()[1]))})

    @cached_property
    def _git_setup(self) -> ToolSetup:
        settings, file = git_settings.harmless_settings(self._spec.root), self._settings / "gitconfig"
        variables = {"GIT_CONFIG_GLOBAL": str(file), "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_PARAMETERS": ""}
        if isinstance(self._folder, UserFolder):
            variables |= self._filters_in_place()
            variables["GIT_DISCOVERY_ACROSS_FILESYSTEM"] = "1"  # bubblewrap rebuilds a folder that holds a secret
        readable = git_settings.files_named(settings)
        return ToolSetup(files={file: git_settings.config_text(settings)}, variables=variables, readable=readable)

    def _filters_in_place(self) -> dict[str, str]:
        """The real filters run only before the session's first turn, when no worker can have changed them."""
        repository = self._spec.repository or Repository.find(self._spec.root)
        if not (repository and filters.private_filters(repository.config)):
            return {}
        stand_in = self._folder.private / "filters"
        if not stand_in.exists():
            filters.write_stand_in(repository.own_git, repository.config, stand_in)
        return filters.stand_in_variables(repository.config, stand_in)

    def _root_of(self, path: Path) -> Path:
        roots = (self._settings, self._for_checks, self._for_workers, self.output)
        return next(root for root in roots if path.is_relative_to(root))

    def _write(self, path: Path, content: bytes) -> None:
        root = self._root_of(path)
        with folder_locked(root):  # the project's other runs write the same files
            if not (is_plain_file(path) and path.read_bytes() == content):
                write_atomically(make_room(root, str(path.relative_to(root))), content)

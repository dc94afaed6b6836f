"""What a toolchain declares without being asked, and so without any of its hooks being imported."""

import os
from pathlib import Path

from msgspec import Struct


class About(Struct, kw_only=True):
    """A toolchain's `ABOUT`. It is in use where a project has one of its manifests, sources or dependency folders.

    The fields after those hold in every project, since a worker can start to use any language's tools.
    """

    manifests: tuple[str, ...] = ()  # whole file names, at any depth
    sources: tuple[str, ...] = ()  # endings of file names, with the dot
    compiled_from: tuple[str, ...] = ()  # endings of the files from which its compiled modules are built
    always_in_use: bool = False
    dependencies: tuple[str, ...] = ()  # endings of the paths that hold installed packages, as "/vendor/bundle"
    dependency_markers: tuple[str, ...] = ()  # files that make a folder of any name one of those
    build_folders: tuple[str, ...] = ()  # names of folders that a build fills
    reusable_build_markers: tuple[str, ...] = ()  # files that mark a build folder whose tool notices every change
    cache_files: tuple[str, ...] = ()  # endings of the names of files and folders that tools leave, and no one misses
    never_recorded: tuple[str, ...] = ()  # names of folders that stay out of a patch, even if git does not ignore them
    cache_variables: dict[str, str] = {}  # each variable that moves a download cache, with a name for its folder
    checked_caches: tuple[str, ...] = ()  # those names whose tool checks each file, so a worker and verify can share it
    installs: tuple[str, ...] = ()  # what its programs read outside the system, as "~/.tool" or "$TOOL_HOME/lib"
    install_settings: tuple[str, ...] = ()  # globs below any install; a match is hidden if it holds a credential
    workspace_variables: dict[str, str] = {}  # set in a workspace; `{workspace}` and `{temporary}` are filled in
    # For programs that ignore HTTPS_PROXY. `{host}`, `{port}` and `{before}`, the value so far, are filled in.
    proxy_variables: dict[str, str] = {}  # for package managers
    runtime_proxy_variables: dict[str, str] = {}  # for every program; set only where a host of the user's needs them
    output_variables: tuple[str, ...] = ()  # each names a folder for build output; one outside the tree is moved
    withheld_variables: tuple[str, ...] = ()  # beginnings of the names of those that hold credentials in disguise
    path_manifests: tuple[str, ...] = ()  # patterns for files, besides `manifests`, that can name `../sibling`
    package_files: tuple[str, ...] = ()  # endings of the names of archives that a manifest can depend on
    interpreters: tuple[str, ...] = ()  # programs whose first argument is a script, without a version number
    wrappers: tuple[str, ...] = ()  # the words before another command, such as "timeout" or "bundle exec"

    def holds_dependencies(self, path: Path) -> bool:
        """Say whether an ignored file or folder holds packages that were installed for this toolchain."""
        is_named = str(path).endswith(self.dependencies)
        return is_named or any(os.path.isfile(path / marker) for marker in self.dependency_markers)

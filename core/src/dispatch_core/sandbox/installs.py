"""Finding the user's toolchains and programs, wherever they are installed, and nothing that lies beside them."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from glob import glob
from pathlib import Path
from string import Template

from dispatch_core.sandbox.policy import Policy
from dispatch_core.support.globs import expand_braces
from dispatch_core.support.secrets import file_holds_credential
from dispatch_core.toolchain.registry import installed

# Many programs share each of these, or the user's own files lie there. Only what is below one can be an install.
_SHARED = (
    "~", "~/.local", "~/.local/share", "~/.local/state", "~/.config", "~/.cache", "~/Library", "~/Documents",
    "~/Desktop", "~/Downloads", "~/Library/Application Support", "~/Library/Caches", "/var/tmp", "/var/lib", "/tmp",
    "/home", "/mnt", "/media", "/srv", "/run", "/usr/src", "/opt", "$TMPDIR",
    "$XDG_DATA_HOME", "$XDG_STATE_HOME", "$XDG_CONFIG_HOME", "$XDG_CACHE_HOME", "$XDG_RUNTIME_DIR",
)  # fmt: skip
_PROGRAM_FOLDERS = ("bin", "sbin")
_LIBRARY_FOLDERS = ("lib", "lib64", "libexec", "include")
_SYSTEM_PROGRAMS = ("/usr/bin", "/usr/sbin", "/bin", "/sbin")  # their links stay within the system
_SYSTEM_FOLDERS = ("/usr/", "/etc/", "/nix/", "/gnu/", "/Applications/")
_WINDOWS_DRIVE = r"/mnt/[a-z]/"
_SCRIPT_BYTES = 4096


class Installs:
    """Collects what must be readable for programs to run. `added_to` then puts it into a policy."""

    def __init__(self, env: Mapping[str, str], checkout: Path) -> None:
        self._env = env
        self._checkout = checkout
        self._toolchains = installed()
        self._home = _real(os.path.expanduser("~"))
        shared = [checkout, *map(_real, self._expanded(_SHARED))]
        self._shared = {folder for path in shared for folder in (path, *path.parents)}
        self._found: dict[Path, None] = {}
        self._programs: set[Path] = set()

    def added_to(self, policy: Policy) -> Policy:
        """The policy with all that was found, less the settings files in it that hold a secret."""
        names = expand_braces(name for toolchain in self._toolchains for name in toolchain.about.install_settings)
        files = [path for path in self._found if os.path.isfile(path) and _real(path) not in self._programs]
        for folder in filter(os.path.isdir, self._found):
            files += [folder / file for name in names for file in glob(name, root_dir=folder)]
        return policy.hiding(file for file in files if file.is_file() and file_holds_credential(file)).offering(
            self._found
        )

    def add_toolchains(self) -> None:
        """Add what PATH leads to, and the places that each toolchain names."""
        for toolchain in self._toolchains:
            self.add(self._expanded(toolchain.about.installs))
        for entry in dict.fromkeys(self._env.get("PATH", "").split(os.pathsep)):
            if entry in _SYSTEM_PROGRAMS or not os.path.isabs(entry) or re.match(_WINDOWS_DRIVE, entry):
                continue
            self._add_program_folder(Path(entry))
            self._add_links_in(entry)

    def _add_links_in(self, folder: str) -> None:
        """A folder may hold thousands of links, of which most stay within the system or an install that is known."""
        known = (*_SYSTEM_FOLDERS, *(f"{path}/" for path in self._found))
        with suppress(OSError):
            for link in filter(os.DirEntry.is_symlink, os.scandir(folder)):
                if not os.path.normpath(os.path.join(folder, os.readlink(link))).startswith(known):
                    self._add_program(Path(link), read_script=False)

    def add_command(self, argv: Sequence[str]) -> None:
        """Add a program, and each script or project among its arguments."""
        if program := shutil.which(os.path.expanduser(argv[0]), path=self._env.get("PATH")):
            self._add_program(Path(program).absolute())
        for path in (Path(word) for word in argv[1:] if os.path.isabs(word) and os.path.exists(word)):
            if path.is_dir() and self._is_project(path):
                self.add([path])
            elif path.is_file() and (str(path) == argv[1] or self._is_code(path)):
                self._add_program(path)
                self.add([folder for folder in _real(path).parents if self._is_project(folder)][:1])

    def add(self, paths: Iterable[Path]) -> None:
        """Add these files and folders, and what the dependency folders among them lead to."""
        for path in paths:
            if path in self._found or not os.path.exists(path) or not self._may_be_install(_real(path)):
                continue
            self._found[path] = None
            for toolchain in self._toolchains:
                if toolchain.about.holds_dependencies(path):
                    for linked in toolchain.call("workspace", "dispatch_linked_paths", folder=path) or ():
                        self._add_linked(linked)

    def _add_linked(self, path: Path) -> None:
        if os.path.isfile(path):
            self._add_program(path, read_script=False)
        else:
            self.add([path])

    def _may_be_install(self, real: Path) -> bool:
        if real in self._shared:
            return False
        # The checkout has rules of its own, which hide what it ignores.
        return not real.is_relative_to(self._checkout) or bool(self._dependency_folder(real)) or _is_prefix(real)

    def _add_program(self, program: Path, read_script: bool = True) -> None:
        real = _real(program)
        if not os.path.isfile(real):
            return
        is_new = real not in self._programs
        self._programs.add(real)
        self.add([program])
        if program.parent.name in _PROGRAM_FOLDERS:
            self._add_program_folder(program.parent)
        if dependencies := self._dependency_folder(real):
            self.add([dependencies])
        elif real.is_relative_to(self._checkout):  # as a server that is built there, into an ignored folder
            is_own_folder = real.parent != self._checkout and ".git" not in real.parts
            self._found[real.parent if is_own_folder else real] = None
        elif real.parent.name in _PROGRAM_FOLDERS:
            self._add_program_folder(real.parent)
        elif self._is_application_folder(real.parent):
            self.add([real.parent])
        if read_script and (is_new or real != program):
            for started in _programs_started_by(real, self._home):
                if _real(started) not in self._programs:
                    self._add_program(started)

    def _add_program_folder(self, folder: Path) -> None:
        """Add a folder of programs, with the install around it. Of a shared prefix or a repository, only libraries."""
        if folder in self._found or str(folder) in _SYSTEM_PROGRAMS:
            return
        self.add([folder])
        if self._checkout in _real(folder).parents:  # the project's own tools, which git may ignore
            self._found[folder] = None
        prefix = _real(folder).parent
        if dependencies := self._dependency_folder(prefix):
            self.add([dependencies])
        elif folder.name in _PROGRAM_FOLDERS and prefix != self._home:
            if _is_prefix(prefix) and prefix not in self._shared and not os.path.exists(prefix / ".git"):
                self.add([prefix])
            else:
                self.add(prefix / name for name in _LIBRARY_FOLDERS)

    def _dependency_folder(self, path: Path) -> Path | None:
        """The outermost folder of installed packages that holds a path, since a package may load any other there."""
        for folder in (*reversed(path.parents), path):
            if folder not in self._shared and any(one.about.holds_dependencies(folder) for one in self._toolchains):
                return folder
        return None

    def _is_application_folder(self, folder: Path) -> bool:
        """Say whether an installer is likely to have made a folder. In the home folder, those are the hidden ones."""
        if folder.is_relative_to(self._home):
            parts = folder.relative_to(self._home).parts
            return len(parts) > 1 and parts[0].startswith((".", "Library"))
        return not any(os.path.exists(above / ".git") for above in (folder, *folder.parents))

    def _is_code(self, file: Path) -> bool:
        return os.access(file, os.X_OK) or bool(self._toolchains.for_source(file.name).names)

    def _is_project(self, folder: Path) -> bool:
        manifests = (name for toolchain in self._toolchains for name in toolchain.about.manifests)
        return folder not in self._shared and any(os.path.isfile(folder / name) for name in manifests)

    def _expanded(self, places: Iterable[str]) -> list[Path]:
        """The paths for places such as "~/a" and "$B/c". A variable may list several, and one that is unset none."""
        paths: list[str] = []
        for place in places:
            with suppress(KeyError):
                paths += Template(place).substitute(self._env).split(os.pathsep)
        return [Path(path) for path in map(os.path.expanduser, paths) if os.path.isabs(path)]


def _real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))


def _is_prefix(folder: Path) -> bool:
    return os.path.isdir(folder / "bin") and any(os.path.isdir(folder / name) for name in _LIBRARY_FOLDERS)


def _programs_started_by(script: Path, home: Path) -> list[Path]:
    """The interpreter of a script, and the programs that a wrapper names by their whole paths."""
    try:
        with script.open("rb") as file:
            text = os.fsdecode(file.read(_SCRIPT_BYTES))
    except OSError:
        return []
    if not text.startswith("#!"):
        return []
    text = re.sub(r"\$HOME\b|\$\{HOME\}|~(?=/)", lambda _: str(home), text)
    named = re.findall(r"""(?<=["'])/[^"'\n]+|(?<![\w/"'])/[^\s"';)]+""", text)
    return [Path(path) for path in named if os.path.isfile(path) and os.access(path, os.X_OK)]

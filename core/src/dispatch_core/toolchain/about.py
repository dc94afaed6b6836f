"""What a toolchain declares without being asked, and so without any of its hooks being imported."""

from msgspec import Struct


class About(Struct, kw_only=True):
    """A toolchain's `ABOUT`. It is in use where a project has one of its manifests, sources or dependency folders.

    The other fields hold in every project, since a worker can start to use any language's tools.
    """

    manifests: tuple[str, ...] = ()  # whole file names, at any depth
    sources: tuple[str, ...] = ()  # endings of file names, with the dot
    dependencies: tuple[str, ...] = ()  # globs for the ends of ignored paths that hold installed packages
    dependency_markers: tuple[str, ...] = ()  # files that make a folder of any name one of those
    cache_variables: dict[str, str] = {}  # each variable that moves a download cache, with a name for its folder
    cache_files: tuple[str, ...] = ()  # names of files and folders that tools leave behind, and no one misses
    never_recorded: tuple[str, ...] = ()  # names of folders that stay out of a patch, even if git does not ignore them
    interpreters: tuple[str, ...] = ()  # programs whose first argument is a script, without a version number
    wrappers: tuple[str, ...] = ()  # programs whose arguments are another command

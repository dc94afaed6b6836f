"""Finding the installed toolchains, and calling the hooks of those in use. This is for the core, not for toolchains."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import pluggy

from dispatch_core.support import entry_points
from dispatch_core.support.errors import DispatchError
from dispatch_core.toolchain.about import About

Topic = Literal["project", "workspace", "tools", "network", "checks", "runners", "syntax", "delivery"]


class BrokenToolchain(DispatchError):
    """Stops the run, since a verdict without the toolchain would be weaker and would not say so."""

    def __init__(self, name: str, doing: str, cause: BaseException) -> None:
        super().__init__(
            f"The {name} toolchain is broken: {doing} raised {type(cause).__name__}: {cause}. "
            "Upgrade, fix or uninstall its package."
        )


class Toolchain:
    """One installed toolchain. The module for a topic is imported when one of its hooks is first called."""

    def __init__(self, name: str, package: str) -> None:
        self.name = name
        self._package = package
        self._managers: dict[Topic, pluggy.PluginManager] = {}
        try:
            module = import_module(package)
            self.about: About = module.ABOUT
            if not isinstance(self.about, About):
                raise TypeError("ABOUT must be an About from dispatch_core.toolchain")
            if not hasattr(module, "__path__"):
                raise TypeError("the entry point must name a package, with a module for each topic")
        except (Exception, SystemExit) as error:
            raise BrokenToolchain(name, "loading it", error) from error

    def call(self, topic: Topic, hook: str, **arguments: object) -> Any:
        """Return the hook's result, or None if this toolchain does not implement it. An iterator becomes a list."""
        caller = getattr(self._manager(topic).hook, hook)
        try:
            result = caller(**arguments)
            if not caller.spec.opts["firstresult"]:
                result = next(iter(result), None)
            return list(result) if isinstance(result, Iterator) else result
        except DispatchError:
            raise
        except (Exception, SystemExit) as error:
            raise BrokenToolchain(self.name, hook, error) from error

    def _manager(self, topic: Topic) -> pluggy.PluginManager:
        if topic not in self._managers:
            manager = pluggy.PluginManager("dispatch")
            manager.add_hookspecs(import_module(f"dispatch_core.toolchain.hooks.{topic}"))
            module = f"{self._package}.{topic}"
            try:
                if find_spec(module):
                    manager.register(import_module(module))
                    manager.check_pending()
            except (Exception, SystemExit) as error:
                raise BrokenToolchain(self.name, f"loading {module}", error) from error
            self._managers[topic] = manager
        return self._managers[topic]


class Toolchains:
    """Several toolchains, asked together in the order of their names."""

    def __init__(self, members: Iterable[Toolchain]) -> None:
        self._members = list(members)

    def __iter__(self) -> Iterator[Toolchain]:
        return iter(self._members)

    @property
    def names(self) -> list[str]:
        return [toolchain.name for toolchain in self]

    @property
    def manifests(self) -> set[str]:
        return {name for toolchain in self for name in toolchain.about.manifests}

    def call(self, topic: Topic, hook: str, **arguments: object) -> list[Any]:
        """Call a hook of each toolchain, and return the results that are not None."""
        results = (toolchain.call(topic, hook, **arguments) for toolchain in self)
        return [result for result in results if result is not None]

    def gather(self, topic: Topic, hook: str, **arguments: object) -> list[Any]:
        """Call a hook that returns several items, and return the items of all toolchains."""
        return [item for result in self.call(topic, hook, **arguments) for item in result]

    def for_source(self, path: str) -> "Toolchains":
        """Return those whose language the file is written in."""
        return Toolchains(toolchain for toolchain in self if path.lower().endswith(toolchain.about.sources))


def installed() -> Toolchains:
    """Return every toolchain under the `dispatch.toolchains` entry points, with only its `ABOUT` loaded."""
    return Toolchains(_load(name, package) for name, package in sorted(entry_points.offered("toolchains").items()))


def in_use(paths: Iterable[str], ignored: Sequence[Path] = ()) -> Toolchains:
    """Return the toolchains that have a manifest or a source among `paths`, or dependencies among `ignored`."""
    # Searching one string is far quicker than a loop over a large project's files.
    listing = "/" + "\0/".join(paths).lower() + "\0"

    def is_used(about: About) -> bool:
        endings = [*about.sources, *(f"/{name}" for name in about.manifests)]
        has_files = any(f"{ending.lower()}\0" in listing for ending in endings)
        return about.always_in_use or has_files or any(map(about.holds_dependencies, ignored))

    return Toolchains(toolchain for toolchain in installed() if is_used(toolchain.about))


@cache
def _load(name: str, package: str) -> Toolchain:
    return Toolchain(name, package)

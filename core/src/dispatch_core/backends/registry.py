"""Finding and loading backends. Each has its own plugin manager, so a broken one harms only itself."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any

import pluggy

from dispatch_core.backends import hookspecs
from dispatch_core.backends.contract import About, Auth, Balance, Confinement, Launch, Stream, Turn
from dispatch_core.backends.events import WorkerEvent
from dispatch_core.backends.host import Host
from dispatch_core.settings.schema import BackendSettings, Mode
from dispatch_core.support import entry_points
from dispatch_core.support.errors import DispatchError, did_you_mean

Parser = Callable[[list[str], Stream, int | None], list[WorkerEvent]]

_RESULTS = {"launch": Launch, "sandbox": Confinement, "auth_probe": Auth, "balance": Balance, "models": list}


class BrokenBackend(DispatchError):
    def __init__(self, name: str, doing: str, cause: BaseException) -> None:
        super().__init__(
            f"The {name} backend's plugin is broken: {doing} raised {type(cause).__name__}: {cause}. "
            "Upgrade, fix or uninstall its package."
        )


class Backend:
    """A loaded plugin."""

    def __init__(self, name: str, plugin: object) -> None:
        self.name = name
        self.about: About = getattr(plugin, "ABOUT", About())
        if not isinstance(self.about, About):
            raise TypeError("ABOUT must be an About")
        self._manager = pluggy.PluginManager("dispatch")
        self._manager.add_hookspecs(hookspecs)
        self._manager.register(plugin, name)
        self._manager.check_pending()
        if not self.implements("launch"):
            raise TypeError("it has no dispatch_launch marked with @hookimpl")

    def _hook(self, name: str) -> pluggy.HookCaller:
        hook: pluggy.HookCaller = getattr(self._manager.hook, f"dispatch_{name}")
        return hook

    def implements(self, hook: str) -> bool:
        return bool(self._hook(hook).get_hookimpls())

    def host(self, settings: BackendSettings, seconds: float = 10, variables: Mapping[str, str] | None = None) -> Host:
        return Host(self.name, self.about, settings, seconds, variables)

    def call(self, hook: str, **arguments: object) -> Any:
        try:
            result = self._hook(hook)(**arguments)
            if not (result is None or isinstance(result, _RESULTS[hook])):
                raise TypeError(f"it must return a {_RESULTS[hook].__name__}")
        except DispatchError:
            raise
        except (Exception, SystemExit) as error:
            raise BrokenBackend(self.name, f"dispatch_{hook}", error) from error
        return result

    def provider_of(self, settings: BackendSettings) -> str:
        """Where the model leads. If the plugin does not say, a name such as `PROVIDER/MODEL` is taken to choose."""
        if self.about.provider_of:
            try:
                return self.about.provider_of(self.host(settings))
            except DispatchError:
                raise
            except Exception as error:
                raise BrokenBackend(self.name, "provider_of", error) from error
        provider, slash, _ = (settings.model or "").partition("/")
        return self.about.family or (provider if slash else "")

    def confinement(self, mode: Mode, host: Host) -> Confinement:
        return self.call("sandbox", mode=mode, host=host) or Confinement()

    def parser(self, turn: Turn) -> Parser:
        """`dispatch_parse` bound to one turn, for many lines at once. pluggy's dispatch costs more than parsing."""
        implementation = self._hook("parse").get_hookimpls()[-1]
        function: Callable[..., Iterable[WorkerEvent] | None] = implementation.function  # type: ignore[assignment]
        state: dict[str, Any] = {}

        def parse(lines: list[str], stream: Stream, exit_code: int | None) -> list[WorkerEvent]:
            shared = {"stream": stream, "exit_code": exit_code, "state": state, "turn": turn}
            arguments = {name: [value] * len(lines) for name, value in shared.items()} | {"line": lines}
            answers = map(function, *(arguments[name] for name in implementation.argnames))
            return [event for answer in answers if answer for event in answer]

        return parse


def backend_names() -> list[str]:
    return sorted(entry_points.offered("backends"))


def aliases() -> dict[str, str]:
    return entry_points.offered("aliases")


def canonical_name(name: str, also_known: Iterable[str] = ()) -> str:
    installed = backend_names()
    if (found := aliases().get(name.lower(), name.lower())) in installed:
        return found
    raise DispatchError(
        f"Unknown backend '{name}'.{did_you_mean(name, [*installed, *also_known])} "
        f"Installed: {', '.join(installed) or 'none'}. "
        f"To add one, run `{entry_points.install_command('NAME')}`."
    )


def load_backend(name: str) -> Backend:
    targets = entry_points.offered("backends")
    name = name if name in targets else canonical_name(name)
    try:
        return _loaded(name, targets[name])
    except (Exception, SystemExit) as error:
        raise BrokenBackend(name, "loading it", error) from error


@cache
def _loaded(name: str, target: str) -> Backend:
    return Backend(name, entry_points.load(target))

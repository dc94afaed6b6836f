"""All the routes, below the token."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from dispatch_core import command
from dispatch_dashboard.routes import actions, claude, lists, session, settings, terminal, usage
from dispatch_dashboard.server.changes import changes
from dispatch_dashboard.server.endpoints import get

_STATIC = Path(__file__).parents[1] / "static"
_OPTIONAL = ("flows", "github")  # modules of routes, each of which needs the extension of its name


def build_app(token: str, stopping: Callable[[], bool]) -> Starlette:
    routes = [*lists.ROUTES, *session.ROUTES, *actions.ROUTES, *terminal.ROUTES]
    routes += [*claude.ROUTES, *usage.ROUTES, *settings.ROUTES]
    features = dict.fromkeys(_OPTIONAL, False)
    for name in _OPTIONAL:
        try:
            routes += import_module(f"dispatch_dashboard.routes.{name}").ROUTES
            features[name] = True
        except ImportError as error:
            if error.name != f"dispatch_{name}":
                command.say(f"The {name} package is broken, so its views are left out: {error}", err=True)
    routes += [
        get("/features", lambda: features),
        changes({**lists.TOPICS, **session.TOPICS, **claude.TOPICS}, stopping),
    ]
    mounts = [
        Mount(f"/{token}/api", routes=routes),
        Mount(f"/{token}", StaticFiles(directory=_STATIC, html=True)),
    ]
    return Starlette(routes=mounts)

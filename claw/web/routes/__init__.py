"""The routes. A new group is a module with `ROUTES`, named here. Each route needs the secret by default."""

from importlib import import_module

from starlette.routing import Route, Router
from starlette.types import Receive, Scope, Send

from claw.web.routes import chats, events, hooks, page, profiles, scripts, settings

# Groups that are imported when they are first used, to keep an idle claw small. Each has how its paths begin.
ON_DEMAND = {
    "changes": ("/api/chats/{chat}/changes",),
    "choices": ("/api/chats/{chat}/choices", "/api/choices"),
    "overview": ("/api/overview", "/api/schedules"),
    "setup": ("/api/setup",),
}


class _OnDemand:
    """The ASGI app that stands for one of the groups in `ON_DEMAND`."""

    def __init__(self, name: str) -> None:
        self._name = name

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        routes = import_module(f"{__name__}.{self._name}").ROUTES
        await Router(routes, redirect_slashes=False)(scope, receive, send)


_AT_START = (page, chats, events, profiles, settings, scripts, hooks)
ROUTES = [
    *(route for group in _AT_START for route in group.ROUTES),
    *(Route(path + "{rest:path}", _OnDemand(name)) for name, paths in ON_DEMAND.items() for path in paths),
]

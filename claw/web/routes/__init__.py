"""The routes. A new group is a module with `ROUTES`, named here. Each route needs the secret by default."""

from claw.web.routes import chats, events, hooks, page, scripts, settings

ROUTES = [*page.ROUTES, *chats.ROUTES, *events.ROUTES, *settings.ROUTES, *scripts.ROUTES, *hooks.ROUTES]

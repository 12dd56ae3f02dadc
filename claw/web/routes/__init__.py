"""The routes. A new group is a module with `ROUTES`, named here. Each route needs the secret by default."""

from claw.web.routes import changes, chats, choices, events, hooks, overview, page, scripts, settings, setup

_GROUPS = (page, chats, choices, changes, overview, events, settings, setup, scripts, hooks)
ROUTES = [route for group in _GROUPS for route in group.ROUTES]

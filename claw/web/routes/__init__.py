"""The routes. A new group is a module with `ROUTES`, named here. Each route needs the secret by default."""

from claw.web.routes import changes, chats, events, hooks, page, scripts, settings, setup

_GROUPS = (page, chats, changes, events, settings, setup, scripts, hooks)
ROUTES = [route for group in _GROUPS for route in group.ROUTES]

"""The routes. A new group is a module with `ROUTES`, named here; the guard asks it for a secret unbidden."""

from claw.web.routes import chats, events, files, page, sign_in

ROUTES = [*page.ROUTES, *sign_in.ROUTES, *chats.ROUTES, *files.ROUTES, *events.ROUTES]

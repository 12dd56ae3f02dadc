"""The routes. A new group is a module with `ROUTES`, named here; the guard asks it for a secret unbidden."""

from claw.web.routes import chats, events, files, page, profiles, routing, sign_in

ROUTES = [
    route for group in (page, sign_in, chats, files, events, profiles, routing) for route in group.ROUTES
]

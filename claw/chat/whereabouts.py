"""Which project a chat is in."""

from claw.config.settings import Project, Settings
from claw.core.keys import ChatKey
from claw.store.chats import Chats


def locate(key: ChatKey, settings: Settings, chats: Chats) -> Project | None:
    """None until the chat chooses anew, since no other folder may stand in for the one it was in."""
    allowed, place = settings.projects_of(key.account), chats.place(key)
    if place is None and allowed[0].name and not chats.has_past(key):
        chats.move(key, allowed[0].place)
        return allowed[0]
    return next((project for project in allowed if project.place == (place or "")), None)

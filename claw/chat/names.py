"""What people and groups are called, so that a question need not show their ids.

People choose these names themselves. So a name is only ever shown, as a code span, and never decides a right.
"""

import re
from collections.abc import Mapping

import trio

from claw.chat.chat import Chat
from claw.core.inbound import Message
from claw.core.keys import ChatKey
from claw.core.link import LooksUpNames
from claw.core.recent import Recent
from claw.texts import Say

MAX_NAME = 64  # characters
LOOKUP_TIMEOUT = 3.0  # seconds, after which an id stands in

# Letters and signs that draw nothing, of which a name could be made that leaves its place empty.
_FILLERS = re.compile("[\u115f\u1160\u2800\u3164\uffa0`]")


class Names:
    """The names that came with the latest messages. They are kept in memory only."""

    def __init__(self, lookups: Mapping[str, LooksUpNames]) -> None:
        """`lookups` has the accounts whose messages come without names."""
        self._lookups = lookups
        self._people = Recent[tuple[str, str], str]()  # by account and user
        self._titles = Recent[ChatKey, str]()  # of groups and of topics

    def note(self, message: Message) -> None:
        chat = message.chat
        self._note_person(chat.account, message.ref.sender, message.sender_name)
        self._note_title(chat.whole, message.chat_title)
        if chat.topic:
            self._note_title(chat, message.topic_title)

    async def look_up(self, user: str, chat: ChatKey) -> None:
        """Ask the service what a person and their chat are called, if its messages do not say."""
        if (link := self._lookups.get(chat.account)) is None:
            return
        with trio.move_on_after(LOOKUP_TIMEOUT):
            self._note_person(chat.account, user, await link.name_of(user))
            if chat.kind != "private":
                self._note_title(chat.whole, await link.title_of(chat))

    def person(self, reader: Chat, user: str) -> str:
        """The name of someone on the reader's account, as Markdown."""
        return reader.name(self._people.get((reader.key.account, user), user))

    def place(self, reader: Chat, chat: ChatKey) -> str:
        """A chat as Markdown, such as "the group `Team`". The words around the names are claw's own."""
        if chat.kind == "private":
            return reader.text(Say.A_PRIVATE_CHAT)
        title = reader.name(self._titles.get(chat.whole, chat.peer))
        group = reader.text(Say.THE_ROOM if chat.kind == "room" else Say.THE_GROUP, title=title)
        if not chat.topic:
            return group
        if topic := self._titles.get(chat):
            return reader.text(Say.THE_TOPIC, title=reader.name(topic), group=group)
        return reader.text(Say.A_TOPIC_OF, group=group)

    def _note_person(self, account: str, user: str, name: str) -> None:
        if name != user and (name := _legible(name)):  # a link that has no name gives the id
            self._people[account, user] = name

    def _note_title(self, chat: ChatKey, title: str) -> None:
        if title := _legible(title):
            self._titles[chat] = title


def _legible(name: str) -> str:
    """The name on one short line, or nothing if nothing of it would show."""
    start = _FILLERS.sub(" ", name[: MAX_NAME * 2])
    plain = " ".join("".join(c if c.isprintable() else " " for c in start).split())
    return plain[:MAX_NAME] + "…" * (len(plain) > MAX_NAME)

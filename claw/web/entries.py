"""What every part of the transcript does with an entry: naming, rendering, storing and publishing it."""

import time
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

from msgspec import UNSET, Raw, json
from msgspec.structs import replace

from claw.config.settings import WEB
from claw.core.keys import ChatKey, MessageRef
from claw.core.outbound import File, Scene, Settled, Text
from claw.delivery.offload import offload, resting_after
from claw.store.messages import first_task
from claw.store.store import Store
from claw.store.web_chats import ChatSummary, Entry, ShownFile
from claw.web.highlighter import Highlighter
from claw.web.live import OpenPages
from claw.web.startup import USER

QUOTED = 200  # characters
JOINED_BLOCKS = 20  # that are encoded at once


def key_of(chat: str) -> ChatKey:
    return ChatKey(WEB, "private", chat)


def ref_of(chat: str, message_id: str, sent_at: float) -> MessageRef:
    """The page's ids are unique only within a chat, and the router needs them unique in the account."""
    return MessageRef(f"{chat}-{message_id}", USER, sent_at)


def message_id_of(key: ChatKey, ref_id: str) -> str:
    return ref_id.removeprefix(f"{key.peer}-")


def bot_entry(key: ChatKey, text: str, **fields: Any) -> Entry:
    return Entry(chat=key.peer, role="bot", time=time.time(), text=text, **fields)


def file_names(files: tuple[ShownFile, ...]) -> str:
    return ", ".join(PurePath(file.name).stem if file.voice else file.name for file in files)


def quote_of(message: Entry | None) -> str:
    words = (message.quote or message.text.strip() or file_names(message.files)) if message else ""
    return " ".join(words[:QUOTED].split()) + "…" * (len(words) > QUOTED)


def without_heading(markdown: str, scene: Scene | None) -> str:
    """A roundtable's text begins with a heading for plainer links. The page draws its own."""
    has_heading = scene is not None and scene.kind != "stumble"  # which is a seat's failure
    return markdown.partition("\n")[2] if has_heading else markdown


def as_json(blocks: list[str]) -> Raw:
    """The blocks as one string of JSON. Joining them first would widen them all for one emoji."""
    encoded = bytearray(b'"')
    for start in range(0, len(blocks), JOINED_BLOCKS):
        encoded += memoryview(json.encode("".join(blocks[start : start + JOINED_BLOCKS])))[1:-1]
    encoded += b'"'
    return Raw(encoded)


class Entries:
    """The stored entries of all web chats, and the open pages that are told of each change."""

    def __init__(
        self, store: Store, project_of: Callable[[ChatKey], str | None], highlighter: Highlighter | None
    ) -> None:
        self.pages = OpenPages()
        # Open questions by chat and entry id, each with the message whose turn asks it. They are stored as
        # closed and are open only here, so none outlives claw. Those who ask bound them. A checkpoint's
        # question has no turn, and is stored as open, because its roundtable does outlive claw.
        # So is an optional one, which is never kept here, since it may stay open for ever.
        self.open_questions: dict[tuple[str, str | None], str | None] = {
            (entry.chat, entry.id): None for entry in store.web_chats.standing_questions()
        }
        self._store = store
        self._project_of = project_of
        self._web_chats = store.web_chats
        self._highlighter = highlighter

    def chats(self) -> list[ChatSummary]:
        return [self.current_chat(chat) for chat in self._web_chats.chats()]

    def publish_chat(self, chat: str) -> ChatSummary | None:
        """Send the chat's summary to every page, and return it. None if the chat is gone."""
        if summary := self._web_chats.chat(chat):
            summary = self.current_chat(summary)
            self.pages.broadcast("chat", chat=summary)
        return summary

    def current_chat(self, chat: ChatSummary) -> ChatSummary:
        """A stored summary as it stands now. A Stop names its `task`, so that a late one ends no other."""
        key = key_of(chat.id)
        task = first_task(self._store.messages.unfinished(key))
        ref = task.ref if task else None
        if ref is None and chat.busy:  # a new message is published before the router has it
            ref = next((ref_of(chat.id, each, 0) for each in self._web_chats.open_ids(chat.id)), None)
        return replace(
            chat,
            busy=chat.busy or bool(task and task.started),  # a round that a press began has no open entry
            asking=any(asker == chat.id for asker, _ in self.open_questions),
            project=self._project_of(key),
            task=ref.code if ref else None,
        )

    def current(self, entry: Entry) -> Entry:
        """A stored entry as it stands now."""
        state = "asking" if (entry.chat, entry.id) in self.open_questions else entry.state
        offset = time.localtime(entry.time).tm_gmtoff
        return replace(entry, state=state, utc_offset=offset, code=self._retry_code(entry) or UNSET)

    def _retry_code(self, entry: Entry) -> str | None:
        if entry.role != "user" or entry.id is None or entry.state in ("open", "answered"):
            return None
        # The id of an automatic entry is the router's own.
        ref_id = entry.id if entry.automatic else ref_of(entry.chat, entry.id, 0).id
        recorded = self._store.messages.find(WEB, ref_id)
        return recorded.ref.code if recorded and recorded.offer else None

    def latest_version(self, key: ChatKey, message_id: str) -> Entry | None:
        """What running a message again would run: it has the words of its last edit that was not refused.

        For a `/retry`, that is the message which it ran.
        """
        entry = self._web_chats.entry(key, message_id)
        if entry and entry.about:
            entry = self._web_chats.entry(key, entry.about)
        if entry is None or entry.role != "user":
            return None
        edit = self._web_chats.latest_edit(key, entry.id or "")
        return replace(entry, text=edit.text) if edit else entry

    def store_once(self, key: ChatKey, item: Text | File | Settled, said: Entry) -> Entry | None:
        """The entry carries its item's number in the outbox, so a repeat after a crash adds nothing."""
        unsent = self._store.unsent.oldest(key)
        return self._web_chats.add(said, unsent.number if unsent and unsent.item == item else None)

    def publish(self, entry: Entry) -> None:
        self.pages.broadcast("entry", entry=self.current(entry))
        self.publish_chat(entry.chat)

    async def render(self, render: Callable[[str], list[str]], markdown: str) -> Raw:
        blocks = await self.colour(await offload(render, markdown))
        async with resting_after():
            return as_json(blocks)

    async def colour(self, blocks: list[str]) -> list[str]:
        return await self._highlighter.colour(blocks) if self._highlighter else blocks

"""Searching the web chats' titles and messages.

Each word of the query must occur somewhere in the text, in any case or width. So Chinese, which has no
spaces, needs no dictionary. There is no index, which would keep a second copy of every word on disk.
"""

import re
from collections.abc import Sequence

import msgspec
import trio
from msgspec import Struct

from claw.delivery.offload import resting_after
from claw.store.web_chats import ChatSummary, ShownFile, WebChats

MAX_QUERY = 200  # characters
MAX_HITS = 50  # messages in one answer
SEARCH_FOR = 2.0  # seconds, after which an answer says where to go on
BEFORE, AFTER = 24, 110  # characters of a message around its first match

# One character for one, so that a place in the result is the same place in the original.
_ORDINARY_WIDTH = {0x3000: " "} | {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}


class Hit(Struct, frozen=True):
    """A message that matches, with its first match and the words on either side."""

    chat: str
    seq: int
    role: str
    time: float
    excerpt: tuple[str, str, str]


class Found(Struct, frozen=True):
    """Some messages, newest first. Unless `next` is None, older ones have yet to be searched."""

    messages: list[Hit]
    next: int | None


class _Words(Struct):
    """The part of a stored entry that is searched. Decoding skips the rest."""

    chat: str
    role: str
    time: float
    text: str
    files: tuple[ShownFile, ...] = ()


class Query:
    """The words that someone looks for."""

    def __init__(self, typed: str) -> None:
        words = typed.translate(_ORDINARY_WIDTH).split()
        self._words = [re.compile(re.escape(word), re.IGNORECASE) for word in words]

    def excerpt(self, text: str) -> tuple[str, str, str] | None:
        """None unless the text has all the words."""
        plain, spans = text.translate(_ORDINARY_WIDTH), []
        for word in self._words:
            if (found := word.search(plain)) is None:
                return None
            spans.append(found.span())
        if not spans:
            return None
        start, end = min(spans)
        before = "…" * (start > BEFORE) + text[max(start - BEFORE, 0) : start]
        return before, text[start:end], text[end : end + AFTER] + "…" * (len(text) > end + AFTER)

    def in_titles(self, chats: Sequence[ChatSummary]) -> list[str]:
        return [chat.id for chat in chats if self.excerpt(chat.title)]

    async def in_messages(self, web_chats: WebChats, before: int) -> Found:
        hits: list[Hit] = []
        deadline = trio.current_time() + SEARCH_FOR
        while True:
            async with resting_after():
                batch = web_chats.stored_before(before)
            if not batch:
                return Found(hits, None)
            hits += await trio.to_thread.run_sync(self._hits_in, batch)
            if len(hits) > MAX_HITS:
                return Found(hits[:MAX_HITS], hits[MAX_HITS - 1].seq)
            before = batch[-1][0]
            if trio.current_time() > deadline:
                return Found(hits, before)

    def _hits_in(self, batch: Sequence[tuple[int, bytes]]) -> list[Hit]:
        hits = []
        for seq, stored in batch:
            entry = msgspec.json.decode(stored, type=_Words)
            if excerpt := self.excerpt(" ".join([entry.text, *(file.name for file in entry.files)])):
                hits.append(Hit(entry.chat, seq, entry.role, entry.time, excerpt))
        return hits

"""The outbox's durable items: rows in the store that are sent in order, until the service confirms them.

Whatever goes wrong with an item fails that item alone. A notice takes the place of a text or a file, and the
items behind it go on. A question that is refused goes again as a text, which says what to type.
"""

import secrets
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec
import trio
from msgspec import Struct
from msgspec.structs import replace

from claw.core.keys import ChatKey
from claw.core.link import Abilities, Link, SendRefused, SendTooLong
from claw.core.log import log
from claw.core.outbound import Durable, File, Outbound, Question, Settled, Text
from claw.core.recent import Recent
from claw.delivery.markdown import split_markdown
from claw.store.database import StoreError
from claw.store.store import Store
from claw.store.unsent import Stored, UnsentItem, Unsplit
from claw.texts import Say

SPLIT_IN_PLACE = 4_000  # characters; splitting more could stall other chats, so a thread does it
SHORTEST_CUT = 200  # characters; a shorter text that is called too long counts as refused
# For when wording a notice fails too, so that the chat's language is unknown.
LAST_RESORT_NOTICE = "\n".join(Say.REPLY_LOST)

# Gives the notice that takes the place of an item. The number is the service's code for refusing it. With
# None, a file's staged copy is gone, or a text could not be prepared.
ExplainRefusal = Callable[[ChatKey, Text | File, int | None], str]
_Item = TypeVar("_Item", bound=Outbound)


class _Failure(Struct, frozen=True):
    """An item that will never be sent, as `ExplainRefusal` takes it."""

    item: Durable
    code: int | None


_NOT_PREPARED = _Failure(Text(""), None)


class DurableQueue:
    """One account's stored items. `send` does the pacing and retrying, and raises only `SendRefused`."""

    def __init__(
        self,
        link: Link,
        store: Store,
        explain_refusal: ExplainRefusal,
        send: Callable[[ChatKey, Outbound], Awaitable[None]],
        on_deleted: Callable[[], object],
    ) -> None:
        self._link = link
        self._store = store
        self._explain_refusal = explain_refusal
        self._send = send
        self._on_deleted = on_deleted
        self._finished: dict[ChatKey, UnsentItem] = {}  # the row that was sent or dropped, until deleted
        self._asked_as_text = Recent[
            str, None
        ]()  # the ids of refused questions, which have no card to update

    def add(self, chat: ChatKey, item: Durable) -> None:
        """Store the item, or the notice that it could not be prepared. Raises only `StoreError`."""
        rows: Sequence[Stored]
        try:
            rows = self._as_rows(item)
            _check_storable(rows)
        except Exception:
            log.exception("send could not be prepared, dropped", account=chat.account, chat=chat.tag)
            rows = [self._notice(chat, Text(""), None)] if isinstance(item, Text | File | Question) else []
        with self._store.transaction():
            for row in rows:
                self._store.unsent.add(chat, row)

    async def drain(self, chat: ChatKey) -> None:
        """Send a chat's rows until none is left. Only one task may drain a chat.

        One row at a time keeps them in order, and gives the chat one place in the pacer's queue.
        """
        retry, replace_row = self._store.retry, partial(self._store.unsent.replace_oldest, chat)
        is_notice = False  # a notice that fails is dropped, or each would bring another
        while row := await retry(partial(self._next_row, chat)):
            try:
                outcome = await self._try_item(chat, row.item)
            except Exception:
                log.exception("send could not be prepared, dropped", account=chat.account, chat=chat.tag)
                outcome = _NOT_PREPARED
            match outcome:
                case list(parts):
                    await retry(partial(replace_row, parts))
                case _Failure(Text() | File() as item, code) if not is_notice:
                    notice = await retry(partial(self._notice, chat, item, code))
                    await retry(partial(replace_row, [notice]))
                    delete_copy(row.item)
                    is_notice = True
                case _:
                    self._finished[chat], is_notice = row, False

    def _next_row(self, chat: ChatKey) -> UnsentItem | None:
        """First delete the row that is finished, so that no failure of the store can repeat it."""
        if row := self._finished.get(chat):
            self._store.unsent.remove(row)
            delete_copy(row.item)
            del self._finished[chat]
            self._on_deleted()
        return self._store.unsent.oldest(chat)

    async def _try_item(self, chat: ChatKey, item: Stored | None) -> list[Text] | _Failure | None:
        """None once the item is confirmed. Otherwise the parts that take its place, or its failure."""
        if item is None:
            log.error("stored send is unreadable, dropped", account=chat.account, chat=chat.tag)
            return _NOT_PREPARED
        if isinstance(item, File) and not _has_copy(item):
            return _Failure(item, None)
        if isinstance(item, Unsplit):
            return await self._split(item.text, self._link.split)
        if isinstance(item, Settled) and item.id in self._asked_as_text:
            return await self._split(Text(without_buttons(item)), self._link.split)
        try:
            await self._send(chat, item)
        except SendRefused as refusal:
            if isinstance(item, Question | Settled):
                log.warning("buttons refused", account=chat.account, chat=chat.tag, code=refusal.code)
                self._asked_as_text[item.id] = None
                return await self._split(Text(without_buttons(item)), self._link.split)
            too_long = isinstance(refusal, SendTooLong)
            if too_long and isinstance(item, Text) and len(item.markdown) >= SHORTEST_CUT:
                return await self._split(item, _cut_smaller)
            log.warning("send refused, dropped", account=chat.account, chat=chat.tag, code=refusal.code)
            return _Failure(item, refusal.code)
        return None

    def _as_rows(self, item: Durable) -> Sequence[Stored]:
        if not isinstance(item, Text):
            return [with_key(item, self._link.abilities)]
        if len(item.markdown) > SPLIT_IN_PLACE:
            return [Unsplit(item)]
        return self._as_parts(item, self._link.split(item.markdown))

    async def _split(self, text: Text, split: Callable[[str], list[str]]) -> list[Text]:
        if len(text.markdown) > SPLIT_IN_PLACE:
            pieces = await trio.to_thread.run_sync(split, text.markdown, abandon_on_cancel=True)
        else:
            pieces = split(text.markdown)
        _check_storable(parts := self._as_parts(text, pieces))
        return parts

    def _as_parts(self, text: Text, pieces: Sequence[str]) -> list[Text]:
        """Only the first part quotes a message or has a scene. Each gets a key of its own."""
        parts = [
            Text(piece, ends=text.ends) if index else replace(text, markdown=piece, key="")
            for index, piece in enumerate(pieces)
        ]
        return [with_key(part, self._link.abilities) for part in parts]

    def _notice(self, chat: ChatKey, item: Text | File, code: int | None) -> Text:
        try:
            _check_storable([notice := Text(self._explain_refusal(chat, item, code))])
        except StoreError:
            raise  # no fault of the wording, so the caller tries again
        except Exception:
            log.exception("notice could not be worded", account=chat.account, chat=chat.tag)
            notice = Text(LAST_RESORT_NOTICE)
        return with_key(notice, self._link.abilities)


def with_key(item: _Item, abilities: Abilities) -> _Item:
    """Give a text or a file the key by which the service drops a repeat, if the link wants one."""
    if abilities.wants_keys and isinstance(item, Text | File) and not item.key:
        return replace(item, key=secrets.token_hex(16))
    return item


def without_buttons(item: Question | Settled) -> str:
    """A question as Markdown that lists the commands to type, or its outcome alone."""
    if isinstance(item, Settled):
        return item.outcome
    return "\n".join([item.markdown, "", *(f"- {b.label}: `{b.command}`" for b in item.buttons)])


def delete_copy(item: Stored | None) -> None:
    """Delete a file's staged copy, once no row names it. What is left is swept away when it is old.

    It is one file in a folder of its own, so this is quick enough for the event loop.
    """
    if isinstance(item, File):
        with suppress(OSError, ValueError):
            Path(item.path).unlink(missing_ok=True)
            Path(item.path).parent.rmdir()


def _has_copy(file: File) -> bool:
    with suppress(OSError):
        return Path(file.path).is_file()
    return False


def _cut_smaller(markdown: str) -> list[str]:
    return split_markdown(markdown, len(markdown) * 2 // 3, len)


def _check_storable(rows: Sequence[Stored]) -> None:
    """Raise now for what JSON cannot hold, such as half of a surrogate pair, and not inside a write."""
    msgspec.json.encode(rows)

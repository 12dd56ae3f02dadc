"""The outbox's durable items: rows in the store that are sent in order, until the service confirms them.

Whatever goes wrong with an item fails that item alone. A notice takes the place of a text or a file, and the
items behind it go on. A question that is refused goes again as a text, which says what to type. A long
text whose file is refused goes in messages after all.
"""

import secrets
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from claw.core.keys import ChatKey
from claw.core.link import Abilities, Link, SendRefused, SendScreened, SendTooLong
from claw.core.log import log
from claw.core.outbound import Button, Durable, File, Outbound, Question, Settled, Text
from claw.core.recent import Recent
from claw.delivery.lanes import RowsChanged
from claw.delivery.long_texts import MAX_MESSAGES, MAX_RATIONED, LongTexts, file_name, first_parts
from claw.delivery.markdown import as_text, split_markdown
from claw.delivery.markdown_links import shorten_file_links
from claw.delivery.offload import offload, try_in_place
from claw.store.database import StoreError
from claw.store.store import Store
from claw.store.unsent import AsFile, Batch, Kind, Lane, Storable, Stored, UnsentItem, Unsplit, lane_of
from claw.texts import Language, Say
from claw.texts.phrase import HAN, with_command_prefix

SHORTEST_CUT = 200  # characters; a shorter text that is refused is not cut any further
SCREENED_PIECES = 5  # about so many are made of a text that the service objects to
BATCH_SIZE = 50  # parts that get their own rows at once; writing thousands would stall other chats
SURELY_LONG = 20_000  # characters; `/stop` pauses such a text even if it has not been split yet
# For when wording a notice fails too, so that the chat's language is unknown.
LAST_RESORT_NOTICE = "\n".join(Say.REPLY_LOST)

# Gives the notice that takes the place of an item. The number is the service's code for refusing it. With
# None, a file's staged copy is gone, or a text could not be prepared.
ExplainRefusal = Callable[[ChatKey, Text | File, int | None], str]
# Does the pacing and retrying. It raises only `SendRefused` and `RowsChanged`.
Send = Callable[[Outbound], Awaitable[None]]
_Item = TypeVar("_Item", bound=Outbound)


class _Failure(Struct, frozen=True):
    """An item that will never be sent, as `ExplainRefusal` takes it."""

    item: Durable
    code: int | None


class _Replacement(Struct, frozen=True):
    """The items that take the place of a row."""

    items: Sequence[Stored]
    kind: Kind


_Outcome = _Replacement | _Failure | None  # of a try at a row; None once its item is confirmed
_NOT_PREPARED = _Failure(Text(""), None)


class DurableQueue:
    """One account's stored items, and what becomes of each. Only one task at a time may work on a lane."""

    def __init__(
        self, link: Link, store: Store, explain_refusal: ExplainRefusal, long_texts: LongTexts | None
    ) -> None:
        self._link = link
        self._store = store
        self._explain_refusal = explain_refusal
        self._long_texts = long_texts if link.abilities.private_files else None
        self._finished: dict[tuple[ChatKey, Lane], UnsentItem] = {}  # sent or dropped, and not yet deleted
        self._notices = Recent[int, None]()  # the numbers of the rows that stand in for a failed item
        self._asked_as_text = Recent[str, None]()  # the ids of refused questions, which have no card
        self._screened = Recent[int, None]()  # the hashes of the pieces of screened texts

    def use(self, link: Link) -> None:
        self._link = link

    @property
    def _max_messages(self) -> int:
        ration = self._link.abilities.ration
        return MAX_RATIONED if ration and ration.messages else MAX_MESSAGES

    def add(self, chat: ChatKey, item: Durable, kind: Kind, about: str | None) -> None:
        """Store the item, or the notice that it could not be prepared. Raises only `StoreError`."""
        if not isinstance(item, Text) and kind is not Kind.URGENT:
            kind = Kind.WHOLE
        rows: Sequence[Storable]
        try:
            items, kind = self._as_rows(item, kind)
            rows = _encoded(items)
        except Exception:
            log.exception("send could not be prepared, dropped", account=chat.account, chat=chat.tag)
            rows = [self._notice(chat, Text(""), None)] if isinstance(item, Text | File | Question) else []
        with self._store.transaction():
            for row in rows:
                self._store.unsent.add(chat, row, kind, about)

    def next_row(self, chat: ChatKey, lane: Lane) -> UnsentItem | None:
        """First delete the row that is finished, so that no failure of the store can repeat it."""
        if row := self._finished.get((chat, lane)):
            self._store.unsent.remove(row)
            delete_copy(row.item)
            del self._finished[chat, lane]
        return self._store.unsent.oldest(chat, lane)

    async def advance(self, chat: ChatKey, row: UnsentItem, send: Send) -> None:
        """Send the row from `next_row`, or put something else in its place. May raise `RowsChanged`."""
        retry, replace_row = self._store.retry, partial(self._store.unsent.replace, chat, row)
        try:
            outcome = await self._try_row(chat, row, send)
            if isinstance(outcome, _Replacement):
                rows = _encoded(outcome.items)
        except RowsChanged:
            raise
        except Exception:
            log.exception("send could not be prepared, dropped", account=chat.account, chat=chat.tag)
            outcome = _NOT_PREPARED
        match outcome:
            case _Replacement(_, kind):
                await retry(partial(replace_row, rows, kind))
            # A notice that fails is dropped, or each would bring another.
            case _Failure(Text() | File() as item, code) if row.number not in self._notices:
                notice = await retry(partial(self._notice, chat, item, code))
                if number := await retry(partial(replace_row, [notice], row.kind)):
                    self._notices[number] = None
                delete_copy(row.item)
            case _:
                self._finished[chat, lane_of(row.kind)] = row

    async def _try_row(self, chat: ChatKey, row: UnsentItem, send: Send) -> _Outcome:
        match item := row.item:
            case None:
                log.error("stored send is unreadable, dropped", account=chat.account, chat=chat.tag)
                return _NOT_PREPARED
            case Unsplit(text) if self._long_texts and _may_be_long(row.kind):
                return await self._shorten(chat, text, row.kind, self._long_texts)
            case Unsplit(text):
                return await self._split(text, row.kind)
            case Batch(pieces, ends):
                return _Replacement(self._as_parts(Text("", ends=ends), pieces), row.kind)
            case AsFile():
                return await self._send_as_file(chat, item, row.kind, send)
            case File() if not _has_copy(item):
                return _Failure(item, None)
            case Settled() if item.id in self._asked_as_text:
                return (
                    None
                    if item.optional
                    else await self._split(
                        Text(without_buttons(item, self._link.abilities.command_prefix)), row.kind
                    )
                )
        try:
            await send(item)
        except SendRefused as refusal:
            return await self._after_refusal(chat, item, row.kind, refusal)
        return None

    async def _after_refusal(
        self, chat: ChatKey, item: Durable, kind: Kind, refusal: SendRefused
    ) -> _Outcome:
        if isinstance(item, Settled) and item.optional:
            return None
        if isinstance(item, Question | Settled):
            log.warning("buttons refused", account=chat.account, chat=chat.tag, code=refusal.code)
            self._asked_as_text[item.id] = None
            about = item.reply_to if isinstance(item, Question) else None
            return await self._split(
                Text(without_buttons(item, self._link.abilities.command_prefix), about), kind
            )
        if isinstance(item, Text) and (length := len(item.markdown)) >= SHORTEST_CUT:
            if isinstance(refusal, SendTooLong):
                return _Replacement(await self._cut(item, length * 2 // 3), kind)
            # Nobody may be asked to approve a command with a hole in it.
            may_cut = kind is not Kind.WHOLE and hash(item.markdown) not in self._screened
            if isinstance(refusal, SendScreened) and may_cut:
                parts = await self._cut(item, max(length // SCREENED_PIECES, SHORTEST_CUT))
                self._screened.update((hash(part.markdown), None) for part in parts)
                return _Replacement(parts, kind)
        log.warning("send refused, dropped", account=chat.account, chat=chat.tag, code=refusal.code)
        return _Failure(item, refusal.code)

    # A long text, as an excerpt and a file.

    async def _shorten(self, chat: ChatKey, text: Text, kind: Kind, long_texts: LongTexts) -> _Replacement:
        split = self._splitter(kind)
        if len(pieces := await first_parts(split, text.markdown)) > self._max_messages:
            name = file_name()
            excerpt = partial(long_texts.excerpt, chat, text.markdown, pieces[0], name)
            if len(shown := await offload(split, await excerpt(share=1))) > 1:  # as in Discord's messages
                shown = await offload(split, await excerpt(share=0.5))
            parts = self._as_parts(text, shown)
            return _Replacement([*parts, AsFile(with_key(text, self._link.abilities), name)], kind)
        return _Replacement(self._as_parts(text, pieces), kind)

    async def _send_as_file(self, chat: ChatKey, item: AsFile, kind: Kind, send: Send) -> _Outcome:
        """The copy lasts for this try alone. If claw is killed, the next start finds that no row names it."""
        if self._long_texts is None:  # the account's link has changed since
            return await self._split(item.text, kind)
        copy = None
        try:
            copy = await self._long_texts.stage(item.name, item.text.markdown)
            await send(replace(copy, key=item.text.key, ends=item.text.ends, during=item.text.during))
        except RowsChanged:
            raise
        except Exception as error:  # whatever kept the file back, the text can still go
            code = error.code if isinstance(error, SendRefused) else 0
            log.warning("long reply not sent as a file", account=chat.account, chat=chat.tag, code=code)
        else:
            return None
        finally:
            delete_copy(copy)
        whole = await self._split(item.text, Kind.LONG)
        abilities = self._link.abilities
        notice = with_key(Text(self._long_texts.file_failed(chat, abilities.command_prefix)), abilities)
        return _Replacement([notice, *whole.items], whole.kind)

    # Splitting.

    def _splitter(self, kind: Kind) -> Callable[[str], list[str]]:
        """Links to files are shortened first, except in a question's text, which must stay exact."""
        if kind is Kind.WHOLE or self._link.abilities.takes_any_length:
            return self._link.split
        return lambda markdown: self._link.split(shorten_file_links(markdown))

    def _as_rows(self, item: Durable, kind: Kind) -> tuple[Sequence[Stored], Kind]:
        """The rows of a new item, and their kind. A text that is long, or slow to split, is split later."""
        abilities = self._link.abilities
        if not isinstance(item, Text) or abilities.takes_any_length:
            return [with_key(item, abilities)], kind
        pieces = try_in_place(self._splitter(kind), item.markdown)
        if pieces is not None and len(pieces) <= self._max_messages:
            return self._as_parts(item, pieces), kind
        # A link that nothing slows down may well take it as one message.
        is_paced = abilities.sends_per_second is not None or abilities.chat_gap > 0
        is_long = pieces is not None or (is_paced and len(item.markdown) > SURELY_LONG)
        if is_long and _may_be_long(kind) and not self._long_texts:
            kind = Kind.LONG  # it cannot go as a file, so `/stop` may pause it from now on
        return [Unsplit(item)], kind

    async def _split(self, text: Text, kind: Kind) -> _Replacement:
        pieces = await offload(self._splitter(kind), text.markdown)
        starts = range(BATCH_SIZE, len(pieces), BATCH_SIZE)
        batches = [Batch(pieces[start : start + BATCH_SIZE], text.ends) for start in starts]
        is_long = len(pieces) > MAX_MESSAGES and _may_be_long(kind)
        return _Replacement(
            [*self._as_parts(text, pieces[:BATCH_SIZE]), *batches], Kind.LONG if is_long else kind
        )

    async def _cut(self, text: Text, length: int) -> list[Text]:
        pieces = await offload(partial(split_markdown, limit=length, measure=len), text.markdown)
        return self._as_parts(text, pieces)

    def _as_parts(self, text: Text, pieces: Sequence[str]) -> list[Text]:
        """Only the first part quotes a message or has a scene. Each gets a key of its own."""
        parts = [
            Text(piece, ends=text.ends, during=text.during)
            if index
            else replace(text, markdown=piece, key="")
            for index, piece in enumerate(pieces)
        ]
        return [with_key(part, self._link.abilities) for part in parts]

    def _notice(self, chat: ChatKey, item: Text | File, code: int | None) -> Text:
        try:
            _encoded([notice := Text(self._explain_refusal(chat, item, code))])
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


def without_buttons(item: Question | Settled, prefix: str = "/") -> str:
    """A question as Markdown that lists the commands to type, or its outcome alone."""
    if isinstance(item, Settled):
        return item.outcome
    return "\n".join([item.markdown, "", *(command_row(each, prefix) for each in item.buttons)])


def command_row(button: Button, prefix: str) -> str:
    """A button as a list item. The colon suits the label, since a link does not know the chat's language."""
    language: Language = "zh" if HAN.search(button.label) else "en"
    command = with_command_prefix(button.command, prefix)
    return Say.FACT.text(language, label=as_text(button.label), value=f"`{command}`")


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


def _may_be_long(kind: Kind) -> bool:
    """Whether a text of this kind may go as a file, or be paused, if it takes too many messages."""
    return kind in (Kind.ANSWER, Kind.ASIDE)


def _encoded(items: Sequence[Stored]) -> list[msgspec.Raw]:
    """Each item as JSON. What JSON cannot hold, such as half an emoji, raises here and not inside a write."""
    return [msgspec.Raw(msgspec.json.encode(item)) for item in items]

"""The outbox's table: what has been said and not yet confirmed.

A chat's rows go out in the order of `(place, part)`. Each item gets a new place, and the rows that replace it
share that place, so replacing a row never touches another. A row that cannot be decoded never fails a call,
so it cannot hold up the rows around it.
"""

import time
from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum, auto
from typing import Literal, NamedTuple

import msgspec

from claw.core.keys import ChatKey
from claw.core.outbound import Durable, File, Text
from claw.store.database import Database, StaleRows, StoreError, parse_chat
from claw.store.rations import Rations

KEEP_PAUSED = 86400.0  # seconds for which `/more` can fetch what `/stop` paused
MAX_PAUSES = 100  # in all chats together; past this the oldest are forgotten
MAX_SKIMMED = 32_000  # bytes of an item that `skim` decodes; a few dozen huge texts would stall the loop
_DECODING_ERRORS = (ValueError, TypeError, RecursionError)

# Which rows a call is about. A text to show "whole" is a question's, as is an item with buttons.
Which = Literal["all", "no_asides", "no_asides_or_files", "questions"]
_TYPE = "CAST(substr(item, 10, 4) AS TEXT)"  # the start of its tag, which follows `{"type":"`
_CONDITIONS: dict[Which, str] = {
    "all": "1",
    "no_asides": "kind != 'aside'",
    "no_asides_or_files": f"kind != 'aside' AND (kind != 'whole' OR {_TYPE} != 'file')",
    "questions": f"kind = 'whole' AND {_TYPE} IN ('text', 'unsp', 'batc', 'ques')",
}

# The `lane` of a row that is to be sent. One that waits for `/more` has the lane "paused".
Lane = Literal["normal", "urgent"]


class Kind(StrEnum):
    """How the outbox may treat an item. It is stored, so the names are part of the store's format."""

    ANSWER = auto()  # if it is long, it goes as a file, or else becomes `LONG`
    ASIDE = auto()  # a remark, a late message or a notice: likewise, and `/stop` pauses a pile of them
    LONG = auto()  # a text of many messages, which `/stop` pauses
    WHOLE = auto()  # it is never shortened or paused, like a question's text or a file
    URGENT = auto()  # it overtakes its chat's backlog


class Unsplit(msgspec.Struct, frozen=True, tag="unsplit"):
    """A long text that has yet to be cut into messages."""

    text: Text


class Batch(msgspec.Struct, frozen=True, tag="batch"):
    """Some later parts of a very long text, which share a row until it is their turn."""

    pieces: Sequence[str]
    ends: str  # as a `Text`'s


class AsFile(msgspec.Struct, frozen=True, tag="as_file"):
    """A long text that is to go as a file. It stays here until then, in case the file is refused."""

    text: Text
    name: str


Stored = Durable | Unsplit | Batch | AsFile
Storable = Stored | msgspec.Raw  # an item, or one that is already encoded as JSON


class UnsentItem(NamedTuple):
    """One row of the outbox."""

    number: int
    place: int
    kind: Kind
    item: Stored | None  # None if it cannot be decoded, or if `Unsent.skim` left it out
    since: float = 0  # when it was posted
    about: str | None = None  # as `Unsent.add` took it


def lane_of(kind: Kind) -> Lane:
    return "urgent" if kind is Kind.URGENT else "normal"


class Unsent:
    """What each chat is still owed, in the order in which it must be sent."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self._rations = Rations(database)
        self._decoder: msgspec.json.Decoder[Stored] = msgspec.json.Decoder(Stored)
        self._at_most: dict[str, int] = {}  # by account: its last count, plus all that was added since

    def add(self, chat: ChatKey, item: Storable, kind: Kind = Kind.WHOLE, about: str | None = None) -> None:
        """`about` is the id of the message that a notice is about, if the notice can go stale."""
        self._note_added(chat, 1)
        self._db.write(
            "INSERT INTO outbox VALUES "
            "(NULL, ?, ?, ?, (SELECT coalesce(max(number), 0) + 1 FROM outbox), 0, ?, ?, ?, ?)",
            *(chat.account, chat, lane_of(kind), kind, about, time.time(), msgspec.json.encode(item)),
        )

    def oldest(self, chat: ChatKey, lane: Lane | None = None) -> UnsentItem | None:
        """The first row of a lane. Without one, the first that is not paused."""
        if lane is None:
            heads = filter(None, (self.oldest(chat, "normal"), self.oldest(chat, "urgent")))
            return min(heads, key=lambda row: row.place, default=None)
        rows = self._read("item", "chat = ? AND lane = ? ORDER BY place, part LIMIT 1", chat, lane)
        return next(iter(rows), None)

    def find(self, number: int) -> UnsentItem | None:
        return next(iter(self._read("item", "number = ?", number)), None)

    def skim(self, chat: ChatKey, lane: Lane, count: int, which: Which = "all") -> list[UnsentItem]:
        """The first rows of a lane. Those of huge texts come without their item, which `find` gets."""
        return self._read(
            f"CASE WHEN length(item) <= {MAX_SKIMMED} THEN item ELSE x'' END",
            f"chat = ? AND lane = ? AND {_CONDITIONS[which]} ORDER BY place, part LIMIT ?",
            *(chat, lane, count),
        )

    def _read(self, item: str, where: str, *values: ChatKey | str | int) -> list[UnsentItem]:
        sql = f"SELECT number, place, kind, {item}, since, about FROM outbox WHERE {where}"
        rows = self._db.read(sql, *values)
        return [
            UnsentItem(number, place, Kind(kind), self._decode(encoded), since, about)
            for number, place, kind, encoded, since, about in rows
        ]

    def replace(self, chat: ChatKey, row: UnsentItem, items: Sequence[Storable], kind: Kind) -> int | None:
        """Put `items` in the place of a row that came from `oldest`, and may since be paused or gone.

        Returns the number of the last item's row, or None if nothing was stored.
        """
        self._note_added(chat, len(items))
        with self._db.transaction():
            found = self._db.read("SELECT lane, part, about, since FROM outbox WHERE number = ?", row.number)
            if not found:
                return None
            [(lane, last, about, since)] = found
            self.remove(row)
            # It was the first of its place, so all lower numbers are free.
            for part, item in enumerate(items, start=last - len(items) + 1):
                self._db.write(
                    "INSERT INTO outbox VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    *(chat.account, chat, lane, row.place, part, kind, about, since),
                    msgspec.json.encode(item),
                )
            return int(self._db.scalar("SELECT last_insert_rowid()")) if items else None

    def remove(self, unsent: UnsentItem) -> None:
        self._db.write("DELETE FROM outbox WHERE number = ?", unsent.number)

    def remove_about(self, chat: ChatKey, message_id: str) -> bool:
        """Delete the notices about a message that can go stale. False if there were none."""
        return bool(self._db.write("DELETE FROM outbox WHERE chat = ? AND about = ?", chat, message_id))

    def pause(self, chat: ChatKey, *, max_asides: int) -> bool:
        """Pause the chat's long texts, and its asides if there are too many. False if that is nothing."""
        waiting = "chat = ? AND lane = 'normal'"
        asides = self._db.scalar(f"SELECT count(*) FROM outbox WHERE {waiting} AND kind = 'aside'", chat)
        kinds = "('long', 'aside')" if asides > max_asides else "('long')"
        sql = f"UPDATE outbox SET lane = 'paused', since = ? WHERE {waiting} AND kind IN {kinds}"
        return bool(self._db.write(sql, time.time(), chat))

    def resume(self, chat: ChatKey) -> bool:
        """Undo the chat's latest pause. False if there is none, or it is too old."""
        paused = "chat = ? AND lane = 'paused'"
        since = self._db.scalar(f"SELECT max(since) FROM outbox WHERE {paused}", chat)
        if since is None or since < time.time() - KEEP_PAUSED:
            return False
        sql = f"UPDATE outbox SET lane = 'normal' WHERE {paused} AND since = ?"
        self._note_added(chat, self._db.write(sql, chat, since))
        return True

    def stale_rows(self) -> list[StaleRows]:
        pauses = "SELECT DISTINCT chat, since FROM outbox WHERE lane = 'paused'"
        return [
            StaleRows(
                "SELECT number, since FROM outbox WHERE lane = 'paused' AND "
                f"(since < ? OR (chat, since) IN ({pauses} ORDER BY since DESC LIMIT -1 OFFSET ?))",
                (time.time() - KEEP_PAUSED, MAX_PAUSES),
                "DELETE FROM outbox WHERE number = ? AND since = ? AND lane = 'paused'",
            )
        ]

    def lanes(self, account: str) -> list[tuple[ChatKey, Lane]]:
        """The chats' lanes that have something to send, longest waiting first."""
        sql = "SELECT chat, lane FROM outbox WHERE account = ? AND lane != 'paused' GROUP BY chat, lane"
        lanes = []
        for chat, lane in self._db.read(f"{sql} ORDER BY min(place)", account):
            with suppress(*_DECODING_ERRORS):
                lanes.append((parse_chat(chat), lane))
        return lanes

    def files(self) -> list[File]:
        """The unsent files of every account, configured or not."""
        rows = self._db.read("SELECT item FROM outbox WHERE kind = 'whole'")
        return [item for (encoded,) in rows if isinstance(item := self._decode(encoded), File)]

    def has_fewer(self, account: str, *, than: int) -> bool:
        """Whether the account's outbox has room. Not for use inside a transaction.

        It is asked for every message, so it counts only when the limit may have been reached. If the store
        cannot be read it says yes, so that the message reaches the router, which holds it and says why.
        Held items take no room, or they would shut out the very message that releases them.
        """
        if self._at_most.get(account, than) >= than:
            try:
                self._at_most[account] = self.count(account) - self._rations.held_by(account)
            except StoreError:
                return True
        return self._at_most[account] < than

    def count(self, account: str) -> int:
        """How many of the account's rows are to be sent."""
        sql = "SELECT count(*) FROM outbox WHERE account = ? AND lane != 'paused'"
        return int(self._db.scalar(sql, account))

    def _note_added(self, chat: ChatKey, rows: int) -> None:
        if chat.account in self._at_most:
            self._at_most[chat.account] += rows

    def _decode(self, encoded: bytes) -> Stored | None:
        try:
            return self._decoder.decode(encoded)
        except _DECODING_ERRORS:
            return None

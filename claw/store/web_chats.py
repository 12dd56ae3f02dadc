"""What the web chat shows: its chats, and what was said in them."""

import secrets
import time
from itertools import accumulate
from typing import Literal

import msgspec
from msgspec import UNSET, Raw, Struct, UnsetType

from claw.core.keys import TRIGGERED, ChatKey
from claw.core.outbound import Button, Scene
from claw.core.turns import TokenUsage, ToolActivity
from claw.store.database import Database, Row, Value

MAX_CHATS = 1_000  # a further one is refused
MAX_ENTRIES = 10_000  # in each chat; the oldest go
BATCH_ENTRIES, BATCH_BYTES = 200, 2**18  # that `stored_before` reads at once
EDIT = "edit."  # begins the id of an entry that `edits`


class ChatSummary(Struct, frozen=True, rename="camel"):
    """One line of the page's list of chats."""

    id: str
    title: str
    busy: bool
    updated_at: float
    asking: bool = False  # whether a question waits there
    project: str | None = ""  # empty if claw has no named ones; None if it was removed from the config
    task: str | None = None  # the code of the message that runs, or else of the first that waits


class ShownFile(Struct, frozen=True):
    """A file that the page offers with an entry."""

    id: str
    name: str
    size: int
    picture: str = ""  # the media type, if the content is a raster image
    voice: bool | UnsetType = UNSET  # set only on a voice note, so other files look as they were released


class Entry(Struct, frozen=True, kw_only=True):
    """A user's message with the record of its turn, or something that the bot said."""

    seq: int = 0
    chat: str
    role: Literal["user", "bot"]
    time: float
    text: str
    id: str | None = None
    state: str | None = None
    steps: tuple[ToolActivity, ...] = ()
    usage: TokenUsage | None = None
    # For a user's message, it is what its turn has streamed, until there is an answer. It is only passed on,
    # so it stays a string of JSON: decoded, megabytes of it would take four bytes for each character.
    html: Raw = Raw(b'""')
    files: tuple[ShownFile, ...] = ()
    answers: str | None = None  # the message that a reply ends, or the question that a user's words answered
    about: str | None = None  # the message that a remark, question or late message belongs to
    buttons: tuple[Button, ...] = ()  # of a question
    outcome: str = ""  # of a settled question
    scene: Scene | None = None
    optional: bool = False  # a question for which no task waits
    quote: str = ""  # the start of the message that an offer or a `/retry` is about, or a button's label
    edits: str | None = None  # the message whose new text this is
    edited: int = 0  # how often this message's text was replaced while it waited
    automatic: bool | UnsetType = UNSET  # set only on the record of a turn that claw began by itself
    never_started: bool | UnsetType = UNSET  # set only on a message that was cut short while it still waited
    dropped_steps: int | UnsetType = UNSET  # how many earlier ones `steps` leaves out, if any
    during: str | UnsetType = UNSET  # the message that was being worked on, and for which this was sent
    # Notices name a message by these two. They are added when the entry is read.
    utc_offset: int | UnsetType = UNSET  # seconds, of claw's own clock at `time`
    code: str | UnsetType = UNSET  # for `/retry`, while that can run the message


def edit_id(message_id: str, own_id: str) -> str:
    """The id of an edit's entry. It cannot clash with a message's, in which a sender can put no dot."""
    return f"{EDIT}{message_id}.{own_id}"


class WebChats:
    """The web chat's chats and their entries. A user's entry is open until its turn has ended."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def chats(self) -> list[ChatSummary]:
        return self._summaries("ORDER BY updated_at DESC")

    def chat(self, chat: str) -> ChatSummary | None:
        return next(iter(self._summaries("WHERE id = ?", chat)), None)

    def create(self) -> str | None:
        """None if there are too many."""
        if self._db.scalar("SELECT count(*) FROM web_chats") >= MAX_CHATS:
            return None
        chat = secrets.token_hex(8)
        self._db.write("INSERT INTO web_chats VALUES (?, '', ?)", chat, time.time())
        return chat

    def reuse_empty(self) -> str | None:
        """The newest chat with no title and no entries, if any. It moves to the top of the list."""
        chat: str | None = self._db.scalar(
            "SELECT id FROM web_chats WHERE title = '' AND NOT EXISTS "
            "(SELECT 1 FROM web_entries WHERE chat = web_chats.id) ORDER BY updated_at DESC LIMIT 1"
        )
        if chat:
            self._db.write("UPDATE web_chats SET updated_at = ? WHERE id = ?", time.time(), chat)
        return chat

    def ensure(self, chat: str, title: str) -> None:
        """Make the chat of a script or a webhook, if it is missing. `MAX_CHATS` does not apply."""
        self._db.write("INSERT OR IGNORE INTO web_chats VALUES (?, ?, ?)", chat, title, time.time())

    def is_needed(self, account: str) -> bool:
        """Whether work that no person sends needs the web port, or the web chat's `account`."""
        sql = (
            "SELECT 1 FROM hooks UNION ALL SELECT 1 FROM schedules WHERE account = ?1 UNION ALL "
            "SELECT 1 FROM script_requests WHERE request IS NOT NULL AND account = ?1 UNION ALL "
            "SELECT 1 FROM messages INDEXED BY messages_open WHERE state IN ('queued', 'running') "
            "AND account = ?1 AND id GLOB ?2 LIMIT 1"
        )
        return bool(self._db.scalar(sql, account, f"{TRIGGERED}*"))

    def rename(self, chat: str, title: str) -> None:
        self._db.write("UPDATE web_chats SET title = ? WHERE id = ?", title, chat)

    def delete(self, chat: str) -> None:
        self._db.write("DELETE FROM web_chats WHERE id = ?", chat)

    def add(self, entry: Entry, outbox_number: int | None = None) -> Entry | None:
        """None if its chat is gone, or if it holds that message id or that item of the outbox already."""
        with self._db.transaction():
            if not self._db.write(
                "INSERT OR IGNORE INTO web_entries SELECT NULL, id, ?, ?, ?, ? FROM web_chats WHERE id = ?",
                *(entry.id, outbox_number, entry.state == "open", msgspec.json.encode(entry), entry.chat),
            ):
                return None
            seq = self._db.scalar("SELECT last_insert_rowid()")
            self._db.write("UPDATE web_chats SET updated_at = ? WHERE id = ?", entry.time, entry.chat)
            self._db.write(
                "DELETE FROM web_entries WHERE NOT open AND seq IN "
                "(SELECT seq FROM web_entries WHERE chat = ? ORDER BY seq DESC LIMIT -1 OFFSET ?)",
                *(entry.chat, MAX_ENTRIES),
            )
        return msgspec.structs.replace(entry, seq=seq)

    def close(self, ended: Entry) -> None:
        sql = "UPDATE web_entries SET open = 0, entry = ? WHERE seq = ?"
        self._db.write(sql, msgspec.json.encode(ended), ended.seq)

    def save_open(self, entry: Entry) -> int:
        """Replace an entry that is still open, and return its size in bytes."""
        stored = msgspec.json.encode(entry)
        self._db.write("UPDATE web_entries SET entry = ? WHERE seq = ? AND open", stored, entry.seq)
        return len(stored)

    def set_text(self, entry: Entry, text: str) -> Entry:
        """Replace a message's text. It stays open or closed, as it was."""
        entry = msgspec.structs.replace(entry, text=text, edited=entry.edited + 1)
        sql = "UPDATE web_entries SET entry = ? WHERE seq = ?"
        self._db.write(sql, msgspec.json.encode(entry), entry.seq)
        return entry

    def entry(self, key: ChatKey, message_id: str) -> Entry | None:
        return next(iter(self._entries("chat = ? AND id = ?", key.peer, message_id)), None)

    def is_open(self, key: ChatKey, message_id: str) -> bool:
        sql = "SELECT open FROM web_entries WHERE chat = ? AND id = ?"
        return bool(self._db.scalar(sql, key.peer, message_id))

    def oldest_open(self, chat: str) -> str | None:
        oldest = self._entries("open AND chat = ? ORDER BY seq LIMIT 1", chat)
        return oldest[0].id if oldest else None

    def open_ids(self, chat: str) -> list[str]:
        """Oldest first."""
        rows = self._db.read("SELECT id FROM web_entries WHERE open AND +chat = ? ORDER BY seq", chat)
        return [entry_id for (entry_id,) in rows]

    def latest_ids(self, chat: str, limit: int) -> list[str]:
        """Of the entries that have one, newest first."""
        sql = "SELECT id FROM web_entries WHERE chat = ? AND id NOT NULL ORDER BY seq DESC LIMIT ?"
        return [entry_id for (entry_id,) in self._db.read(sql, chat, limit)]

    def latest_edit(self, key: ChatKey, message_id: str) -> Entry | None:
        """Of those that were not refused."""
        first = edit_id(message_id, "")
        where = (
            "chat = ? AND id BETWEEN ? AND ? AND json_extract(CAST(entry AS TEXT), '$.state') != 'refused' "
            "ORDER BY +seq DESC LIMIT 1"
        )
        return next(iter(self._entries(where, key.peer, first, f"{first}~")), None)

    def ending_of(self, key: ChatKey, ref_id: str) -> str | None:
        """How the router's message of this id has ended. None if it has not, or is unknown."""
        sql = "SELECT state FROM messages WHERE account = ? AND id = ? AND state NOT IN ('queued', 'running')"
        return str(ending) if (ending := self._db.scalar(sql, key.account, ref_id)) else None

    def standing_questions(self) -> list[Entry]:
        """The questions that were stored while claw waited for an answer, and so outlast a restart."""
        return self._entries(
            "chat IN (SELECT id FROM web_chats) AND id GLOB 'question.*' "
            "AND json_extract(CAST(entry AS TEXT), '$.state') = 'asking' "
            "AND json_extract(CAST(entry AS TEXT), '$.optional') IS NOT 1"
        )

    def next_open(self, after: int) -> Entry | None:
        return next(iter(self._entries("open AND seq > ? ORDER BY seq LIMIT 1", after)), None)

    def before(self, chat: str, seq: int, limit: int) -> list[Entry]:
        """Oldest first."""
        return self._entries("chat = ? AND seq < ? ORDER BY seq DESC LIMIT ?", chat, seq, limit)[::-1]

    def stored_before(self, seq: int) -> list[tuple[int, bytes]]:
        """A small batch of all chats' entries, as their seq and JSON, newest first. Empty past the oldest."""
        newest_first = "FROM web_entries WHERE seq < ? ORDER BY seq DESC LIMIT ?"
        sizes = self._db.read(f"SELECT length(entry) {newest_first}", seq, BATCH_ENTRIES)
        fitting = sum(total <= BATCH_BYTES for total in accumulate(size for (size,) in sizes))
        rows = self._db.read(f"SELECT seq, entry {newest_first}", seq, max(fitting, 1))
        return [(number, stored) for number, stored in rows]

    def _entries(self, where: str, *values: Value) -> list[Entry]:
        return [
            _entry(row) for row in self._db.read(f"SELECT seq, entry FROM web_entries WHERE {where}", *values)
        ]

    def _summaries(self, clause: str, *values: Value) -> list[ChatSummary]:
        busy = "id IN (SELECT chat FROM web_entries WHERE open)"
        rows = self._db.read(f"SELECT id, title, {busy}, updated_at FROM web_chats {clause}", *values)
        return [ChatSummary(chat, title, bool(is_busy), at) for chat, title, is_busy, at in rows]


def _entry(row: Row) -> Entry:
    seq, stored = row
    return msgspec.structs.replace(msgspec.json.decode(stored, type=Entry), seq=seq)

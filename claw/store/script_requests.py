"""What scripts have asked for with `claw send` and `claw ask`.

A command is another process, so it leaves its request here, and the running claw takes it. From then on the
row has no words of the request. It stays for a week, so that a retry with the same id does nothing twice.
"""

import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from msgspec import DecodeError, Struct, json

from claw.core.keys import ChatKey
from claw.core.outbound import File
from claw.core.supervision import Wakeup
from claw.store.database import Database, StaleRows, StoreError, parse_chat

# Of the requests that wait for claw. Past either, a further one is refused.
MAX_WAITING = 1_000
MAX_WAITING_BYTES = 64 * 2**20

KEEP_REQUESTS = 7 * 86400.0  # seconds for which a request waits, and its id is remembered
MAX_REQUESTS = 100_000  # ids; past this the oldest are forgotten
KEEP_ANSWERS = 86400.0  # seconds from the request
MAX_ANSWERS = 200  # past this the oldest are erased

_SERVED = "scripts.served"  # the note of each account that claw serves, or served when it last ran


class ListedUsers(Struct, frozen=True):
    """Whom the settings allow in an account. This is a stored format."""

    allow_from: tuple[str, ...] = ()
    owner: str | None = None
    place: int = 0  # of the account in the settings, which decides the default chat


class Send(Struct, frozen=True, tag="send"):
    """A text and files to post. This is a stored format."""

    text: str
    files: tuple[File, ...] = ()


class Ask(Struct, frozen=True, tag="ask"):
    """A prompt to run. This is a stored format."""

    text: str


class Waiting(NamedTuple):
    """A request that claw has yet to take."""

    id: str  # of an ask, also that of its message
    chat: ChatKey
    since: float
    request: Send | Ask | None  # None if it cannot be decoded


class Known(NamedTuple):
    """What is remembered of a request, whether or not claw has taken it."""

    chat: ChatKey
    digest: str  # of its content
    is_waiting: bool
    answer: str | None


class ScriptRequests:
    """The requests that wait for claw, and the ids of those that it has taken."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self.arrived = Wakeup()  # for the inbox
        self._noted: Mapping[str, ListedUsers] | None = None

    def note_served(self, accounts: Mapping[str, ListedUsers]) -> None:
        """For commands that cannot read the config file. It writes only a change, and never raises."""
        if accounts == self._noted:
            return
        with suppress(StoreError):
            with self._db.transaction():
                self._db.write("DELETE FROM notes WHERE name = ?", _SERVED)
                for account, users in accounts.items():
                    row = (account, _SERVED, json.encode(users).decode())
                    self._db.write("INSERT INTO notes VALUES (?, ?, ?)", *row)
            self._noted = accounts

    def served(self) -> dict[str, ListedUsers]:
        """The accounts that claw serves, or served when it last ran. Empty if it never has."""
        rows = self._db.read("SELECT account, value FROM notes WHERE name = ?", _SERVED)
        found = [(account, json.decode(users, type=ListedUsers)) for account, users in rows]
        return dict(sorted(found, key=lambda each: each[1].place))

    def add(self, id: str, chat: ChatKey, request: Send | Ask, digest: str, *, keeps_answer: bool) -> bool:
        """False if too many wait. The id must be new."""
        encoded = json.encode(request)
        with self._db.transaction():
            sql = "SELECT count(*), total(length(request)) FROM script_requests WHERE request IS NOT NULL"
            [(count, size)] = self._db.read(sql)
            if count >= MAX_WAITING or size + len(encoded) > MAX_WAITING_BYTES:
                return False
            row = (id, chat.account, chat, time.time(), digest, keeps_answer, encoded)
            self._db.write("INSERT INTO script_requests VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, NULL)", *row)
        self.arrived.ring()
        return True

    def find(self, id: str) -> Known | None:
        sql = "SELECT chat, digest, request IS NOT NULL, answer FROM script_requests WHERE id = ?"
        for chat, digest, is_waiting, answer in self._db.read(sql, id):
            return Known(parse_chat(chat), digest, bool(is_waiting), answer)
        return None

    def look_for_new(self) -> None:
        """Called every second, since another process cannot wake the inbox. It never raises."""
        with suppress(StoreError):
            if self._db.scalar("SELECT 1 FROM script_requests WHERE request IS NOT NULL LIMIT 1"):
                self.arrived.ring()

    def oldest_waiting(self, accounts: Iterable[str]) -> Waiting | None:
        sql = (
            "SELECT id, chat, since, request FROM script_requests WHERE request IS NOT NULL "
            "AND account IN (SELECT value FROM json_each(?)) ORDER BY number LIMIT 1"
        )
        for id, chat, since, request in self._db.read(sql, json.encode(list(accounts)).decode()):
            return Waiting(id, parse_chat(chat), since, _decode(request))
        return None

    def mark_taken(self, id: str) -> bool:
        """Erase the request's words. False if it no longer waits."""
        sql = "UPDATE script_requests SET request = NULL WHERE id = ? AND request IS NOT NULL"
        return bool(self._db.write(sql, id))

    def forget(self, id: str) -> None:
        """Delete the request with its answer, and free its id."""
        self._db.write("DELETE FROM script_requests WHERE id = ?", id)

    def keep_answer(self, message_id: str, reply: str) -> None:
        """Called in the transaction that ends a script's prompt."""
        sql = "UPDATE script_requests SET answer = ? WHERE id = ? AND keeps_answer"
        self._db.write(sql, reply, message_id)

    def files(self) -> list[File]:
        """The staged copies that requests still need."""
        rows = self._db.read("SELECT request FROM script_requests WHERE request IS NOT NULL")
        requests = (_decode(request) for (request,) in rows)
        return [file for request in requests if isinstance(request, Send) for file in request.files]

    def stale_rows(self) -> list[StaleRows]:
        """An ask stays while its message does: the gate would drop a new one with that id, in silence."""
        now = time.time()
        newest = "SELECT number FROM script_requests {} ORDER BY number DESC LIMIT -1 OFFSET ?"
        has_message = "SELECT 1 FROM messages AS m WHERE m.account = r.account AND m.id = r.id"
        return [
            StaleRows(
                "SELECT id, since FROM script_requests AS r "
                f"WHERE (since < ? AND NOT EXISTS ({has_message})) "
                f"OR (request IS NULL AND number IN ({newest.format('')}))",
                (now - KEEP_REQUESTS, MAX_REQUESTS),
                "DELETE FROM script_requests WHERE id = ? AND since = ?",
            ),
            StaleRows(
                "SELECT id, since FROM script_requests WHERE answer IS NOT NULL "
                f"AND (since < ? OR number IN ({newest.format('WHERE answer IS NOT NULL')}))",
                (now - KEEP_ANSWERS, MAX_ANSWERS),
                "UPDATE script_requests SET answer = NULL WHERE id = ? AND since = ?",
            ),
        ]

    def chats_in_use(self) -> list[ChatKey]:
        """The chats of all accounts in which claw has acted for someone. It reads a week of messages' ids."""
        rows = self._db.read(
            "SELECT chat FROM chats UNION SELECT chat FROM script_requests UNION SELECT chat FROM hooks "
            # A room where claw has only taken part in others' discussions is no chat of its users.
            "UNION SELECT chat FROM (SELECT DISTINCT chat FROM messages "
            "WHERE turned_away IS NULL AND state != 'ignored') WHERE json_extract(chat, '$[1]') != 'room'"
        )
        return [parse_chat(chat) for (chat,) in rows]


def _decode(stored: bytes) -> Send | Ask | None:
    try:
        request: Send | Ask = json.decode(stored, type=Send | Ask)
    except DecodeError:
        return None
    return request

"""Making a script's request, and telling what became of it. The commands and the HTTP API both use this."""

import hashlib
import re
import secrets
from pathlib import Path
from typing import Literal, NamedTuple

from claw.core.errors import ClawError, ConfigError
from claw.core.files import MAX_FILE_BYTES, FileRefused, Refusal
from claw.core.keys import ChatKey
from claw.core.triggers import triggered_id
from claw.store.rations import MAX_HELD
from claw.store.script_requests import MAX_WAITING, MAX_WAITING_BYTES, Ask, Send
from claw.store.store import Store
from claw.store.unsent import Which
from claw.triggers.addresses import address_of

MAX_TEXT = 1_000_000  # characters
MAX_ID = 200  # characters
CONFIRM_WITHIN = 15.0  # seconds for which a script waits to learn whether its message is held

State = Literal[
    "waiting", "queued", "running", "answered", "failed", "stopped", "refused", "expired", "unknown"
]
UNFINISHED = ("waiting", "queued", "running")  # "waiting" is for claw to take it

_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]|\x00")


class BadRequest(ConfigError):
    """A request is empty or too long, or its id is."""


class IdInUse(ConfigError):
    """An earlier request had the same id and other content."""


class TooManyWaiting(ClawError):
    """claw has fallen too far behind to be left one more request."""


class Outcome(NamedTuple):
    """Where an ask stands."""

    state: State
    answer: str | None = None  # its last reply, if that was to be kept and has not expired


def new_key() -> str:
    """The id of a request whose script gave none."""
    return secrets.token_hex(16)


def request_id(key: str) -> str:
    """What the store calls the request that its script calls `key`. Raises `BadRequest`."""
    if not 0 < len(key := key.strip()) <= MAX_ID:
        raise BadRequest(f"An id must have 1 to {MAX_ID} characters. Give another, or none.")
    return triggered_id("script", key)


def clean_text(text: str) -> str:
    """Without what a file or a program's output brings along: a BOM, CRLF, colours. Raises `BadRequest`."""
    if len(text) > MAX_TEXT:
        raise BadRequest(f"The text is over {MAX_TEXT:,} characters. Shorten it, or send it as a file.")
    text = _TERMINAL_CODES.sub("", text.replace("\ufeff", "").replace("\r\n", "\n"))
    # The first line keeps its indent, which may make it code.
    return text.encode(errors="replace").decode().lstrip("\n").rstrip()


def why_refused(refused: FileRefused) -> str:
    """What to say of a file that could not be staged."""
    if refused.refusal is Refusal.EMPTY_FILE:
        return f"{refused.name} is empty, and chat services take no empty file."
    if refused.refusal is Refusal.TOO_LARGE:
        return f"{refused.name} is over {MAX_FILE_BYTES // 2**20} MiB. Compress it, or send a part."
    cause = refused.detail or "too many files wait to be sent"
    return f"claw could not keep a copy of {refused.name}: {cause}. Check the disk, and `claw status`."


def digest_of(key: str, chat: ChatKey, request: Send | Ask) -> str:
    """Tells a retry from another request with the same id. It reads the files, so it blocks.

    The key is in it, and is not stored, so that the digest does not give away a text that is easy to guess.
    """
    parts = [key.strip(), type(request).__name__, address_of(chat), request.text]
    for file in request.files if isinstance(request, Send) else ():
        with Path(file.path).open("rb") as content:
            parts += [file.name, hashlib.file_digest(content, "sha256").hexdigest()]
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()


def submit(
    store: Store, id: str, chat: ChatKey, request: Send | Ask, digest: str, *, keeps_answer: bool
) -> bool:
    """Leave a request for claw. False for a retry, which changes nothing. Raises `ClawError`."""
    with store.transaction():
        if earlier := store.script_requests.find(id):
            if earlier.digest != digest:
                raise IdInUse(
                    "That id was used for another text, file or chat, so nothing was done. "
                    "Give each request an id of its own."
                )
            return False
        if store.rations.is_full(chat):
            raise TooManyWaiting(
                f"{MAX_HELD} replies are held for that chat, which is the limit. "
                "Send the bot any word there to collect them, and try again."
            )
        if not store.script_requests.add(id, chat, request, digest, keeps_answer=keeps_answer):
            raise TooManyWaiting(
                f"{MAX_WAITING:,} requests, or {MAX_WAITING_BYTES // 2**20} MiB of text, wait for claw, "
                "which is the limit. See `claw status`, and try again once it has taken them."
            )
    return True


class SendWatch:
    """Finds out whether a script's message to a rationed chat has gone out or is held."""

    def __init__(self, store: Store, id: str, chat: ChatKey, send: Send) -> None:
        self._store, self._id, self._chat = store, id, chat
        self._which: Which = "no_asides" if send.files else "no_asides_or_files"  # a text overtakes files
        self._looked_held = False

    def is_held(self) -> bool | None:
        """None if that is not clear yet. Ask again after a moment."""
        request = self._store.script_requests.find(self._id)
        if request and request.is_waiting:
            return None
        if not self._store.unsent.skim(self._chat, "normal", 1, self._which):
            return False
        # It takes two looks, since the chat may be holding remarks that this message is about to overtake.
        before, self._looked_held = self._looked_held, bool(self._store.rations.held_in(self._chat))
        return True if before and self._looked_held else None


def outcome_of(store: Store, id: str) -> Outcome | None:
    """None if the ask is not known, or was dropped because its chat may no longer be written to."""
    if (request := store.script_requests.find(id)) is None:
        return None
    message = store.messages.find(request.chat.account, id)
    if message is None:
        return Outcome("waiting" if request.is_waiting else "unknown")
    if message.state in UNFINISHED:
        return Outcome("running" if message.state == "running" else "queued")
    # Read again: in another process, the turn may have ended between the two looks above.
    answer = (store.script_requests.find(id) or request).answer
    return Outcome("refused" if message.state == "ignored" else message.state, answer)

"""Streams: replies to a message's `req_id`, whose text can be replaced until they are finished.

A stream cannot be deleted, and one that is not finished within six minutes spins for good. So a preview ends
in one of three ways:

- The answer takes its place, if that comes soon and the preview is still the bot's last message.
- Otherwise the answer is a new message, which a phone announces, and the preview shrinks to "See below".
- Shortly before five minutes it stays as it is, with a note that the task goes on.
"""

import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NoReturn
from weakref import WeakValueDictionary

import trio

from claw.core.keys import ChatKey
from claw.core.link import Port
from claw.core.recent import Recent
from claw.links.notes import NotedTable
from claw.links.sender import ignoring_final_errors
from claw.links.wecom.connection import Connection
from claw.links.wecom.quotas import ChatQuotas
from claw.links.wecom.wire import BAD_REQ_ID, STREAM_EXPIRED, ApiError, Json
from claw.net.errors import NetError
from claw.texts import wecom as texts

ANSWER_WITHIN, FINISH_AFTER, GIVE_UP_AFTER = 60.0, 280.0, 600.0  # seconds from a stream's first frame
LOOK_EVERY = 15.0  # seconds
MAX_OPEN = 64  # past this, a task gets no preview
# A link does not know its chat's language.
SEE_BELOW, STILL_WORKING = " ".join(texts.SEE_BELOW), " ".join(texts.STILL_WORKING)
_RESPOND = "aibot_respond_msg"


@dataclass
class _Stream:
    """A stream that WeCom may be showing as unfinished."""

    chat: ChatKey
    req_id: str
    id: str = field(default_factory=lambda: secrets.token_hex(12))
    opened: float = field(default_factory=trio.current_time)
    shown: str = ""
    takes_answer: bool = True
    closing_text: str = ""  # once it is to be finished without the answer

    @property
    def age(self) -> float:
        return trio.current_time() - self.opened


class Streams:
    """One bot's streams, by the id of the message that each replies to. Open ones are noted on disk."""

    _noted: NotedTable[tuple[ChatKey, str, str]]

    def __init__(self, connection: Connection, quotas: ChatQuotas) -> None:
        self._connection = connection
        self._quotas = quotas
        self._unused = Recent[str, str]()  # the `req_id` of each message that has had no stream yet
        self._open: dict[str, _Stream] = {}
        self._locks = WeakValueDictionary[ChatKey, trio.Lock]()

    def keep_in(self, port: Port) -> None:
        """Each connection calls this. Streams that an earlier claw left open are finished first."""
        self._noted = NotedTable(port, "streams", tuple[ChatKey, str, str], MAX_OPEN)
        for message, noted in self._noted.items():
            self._open.setdefault(message, _Stream(*noted, takes_answer=False, closing_text=SEE_BELOW))

    def note_message(self, message: str, req_id: str) -> None:
        if message not in self._open:
            self._unused[message] = req_id

    def note_post(self, chat: ChatKey) -> None:
        """A newer message is below the chat's previews, so an answer in their place would be missed."""
        for stream in self._open.values():
            stream.takes_answer &= stream.chat != chat

    async def preview(self, chat: ChatKey, message: str, text: str) -> None:
        if message in self._unused and len(self._open) < MAX_OPEN:
            self.note_post(chat)
            stream = self._open[message] = _Stream(chat, self._unused.pop(message))
            self._noted.put(message, (chat, stream.req_id, stream.id))
        async with self._locked(chat):
            if message in self._open and not self._open[message].closing_text:
                with suppress(NetError):  # it may be showing, so the sender must know to end it
                    await self._write(message, text, finish=False)

    async def answer(self, chat: ChatKey, message: str, text: str) -> bool:
        """Put the answer in its preview's place, or else reply with it. False if it must be pushed."""
        with ignoring_final_errors():  # such as a `req_id` that has expired, or went with its connection
            if req_id := self._unused.pop(message, ""):
                await self.reply(chat, req_id, stream_body(text))
                return True
            async with self._locked(chat):
                if (stream := self._open.get(message)) and stream.takes_answer and stream.age < ANSWER_WITHIN:
                    await self._write(message, text, finish=True)
                    return True
        return False

    async def end(self, message: str, text: str = SEE_BELOW) -> None:
        """Finish the message's preview, unless its answer has."""
        if stream := self._open.get(message):
            stream.closing_text, stream.takes_answer = text, False
            async with self._locked(stream.chat):
                if message in self._open:
                    await self._write(message, text, finish=True)

    async def reply(self, chat: ChatKey, req_id: str, body: Json) -> None:
        """Send a new message on a `req_id`."""
        self.note_post(chat)
        async with self._locked(chat):
            self._quotas.count(chat)
            await self._connection.request(_RESPOND, body, req_id)

    async def keep_finishing(self) -> NoReturn:
        """Finish each stream in time, even if its task is silent."""
        while True:
            for message, stream in list(self._open.items()):
                if stream.closing_text or stream.age >= FINISH_AFTER:
                    with suppress(ApiError, NetError):
                        await self.end(message, stream.closing_text or f"{stream.shown}\n\n{STILL_WORKING}")
                if stream.age >= GIVE_UP_AFTER:
                    self._forget(message)
            await trio.sleep(LOOK_EVERY if self._open else FINISH_AFTER)

    def _locked(self, chat: ChatKey) -> trio.Lock:
        """WeCom takes one frame of a `req_id` at a time."""
        return self._locks.setdefault(chat, trio.Lock())

    async def _write(self, message: str, text: str, *, finish: bool) -> None:
        stream = self._open[message]
        self._quotas.count(stream.chat)
        try:
            await self._connection.request(_RESPOND, stream_body(text, stream.id, finish), stream.req_id)
        except NetError:
            stream.takes_answer = False  # a late confirmation of this frame could pass for the answer's
            stream.shown = stream.shown or text
            raise
        except ApiError as error:
            is_hopeless = not error.is_temporary if stream.closing_text else not stream.shown
            if is_hopeless or error.code in (BAD_REQ_ID, STREAM_EXPIRED):
                self._forget(message)
            raise
        stream.shown = text
        if finish:
            self._forget(message)

    def _forget(self, message: str) -> None:
        self._open.pop(message, None)
        self._noted.discard(message)


def stream_body(text: str, stream_id: str = "", finish: bool = True) -> Json:
    """By default, a whole message in one frame."""
    stream = {"id": stream_id or secrets.token_hex(12), "content": text, "finish": finish}
    return {"msgtype": "stream", "stream": stream}

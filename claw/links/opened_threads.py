"""Threads on a service where people open them, by hand or with `/thread`, and may delete or lock them."""

import re
from collections.abc import Awaitable, Callable
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from claw.core.inbound import Message
from claw.core.keys import ChatKey
from claw.core.link import Port
from claw.links.commands import command_name, with_slash
from claw.links.notes import NotedTable
from claw.links.sender import ChatApiError

MAX_THREADS = 500  # past this, the oldest is forgotten until the bot is addressed in it again
MAX_NAME = 50  # characters of a new thread's name
_NEW_THREAD = re.compile(r"/thread[.。!！]?(?:\s+|\Z)", re.IGNORECASE)

T = TypeVar("T")
OpenThread = Callable[[str, str, str], Awaitable[bool]]  # given a chat, a message and a name; True if it did


class _Thread(Struct, frozen=True, array_like=True):
    """What is kept of a thread. The service tells nothing about one that was deleted."""

    user: str = ""  # who was last answered there, or else first addressed the bot
    is_public: bool = False  # its chat takes messages, and all who can read those could read the thread
    first_task: str = ""  # a message's id


class OpenedThreads:
    """The threads in which an allowed user has addressed the bot, by their ids. They are kept in a note."""

    def __init__(self) -> None:
        self._threads: NotedTable[_Thread] | None = None

    def restore(self, port: Port) -> None:
        """Call this at each connection. Until the first, no thread is known."""
        self._threads = NotedTable(port, "opened_threads", _Thread, MAX_THREADS)

    def __contains__(self, thread: str) -> bool:
        return thread in (self._threads or ())

    def note(self, message: Message, *, is_public: bool) -> None:
        """The bot has been addressed in the message's thread."""
        is_task = command_name(message.text) in ("", "plan")
        known = self._get(message.chat.topic)
        first_task = known.first_task or (message.ref.id if is_task else "")
        self._put(message.chat.topic, _Thread(known.user or message.ref.sender, is_public, first_task))

    def is_first_task(self, message: Message) -> bool:
        """It stays the first when it is read again, as for an edit or a retry."""
        return self._get(message.chat.topic).first_task == message.ref.id

    async def follow_command(self, message: Message, open_thread: OpenThread | None) -> Message:
        """Move `/thread TASK` to a new thread, which has the message's id. If it gets none, it runs in place.

        Give no `open_thread` for a message that is read again. It stays where it was, whatever it says now.
        """
        chat, own_id, found = message.chat, message.ref.id, _NEW_THREAD.match(message.text)
        task = with_slash(message.text[found.end() :]) if found else message.text
        if chat.kind == "group" and not chat.topic:
            if found and open_thread and own_id not in self:
                name = " ".join(task.split())[:MAX_NAME].strip() or message.sender_name
                if await open_thread(chat.peer, own_id, name):
                    self._put(own_id, _Thread(message.ref.sender, is_public=True, first_task=own_id))
            if self._get(own_id).first_task == own_id:
                message = replace(message, chat=replace(chat, topic=own_id))
        if not found:
            return message
        return replace(message, text=task or ("/help thread" if message.chat == chat else "/status"))

    async def send(
        self,
        chat: ChatKey,
        asker: str,
        send_to: Callable[[ChatKey], Awaitable[T]],
        means_closed: Callable[[ChatApiError], bool],
    ) -> T:
        """Send to a chat. If it is a thread that was closed, send where no new person can read it.

        That is the chat around a public thread, or else the private chat of the `asker`. Most parts of a
        reply do not name one, and follow the last that did.
        """
        thread = self._get(chat.topic)
        if chat.topic and asker:
            self._put(chat.topic, thread := replace(thread, user=asker))
        try:
            return await send_to(chat)
        except ChatApiError as error:
            if not (thread.user and means_closed(error)):
                raise
        if thread.is_public:
            try:
                return await send_to(chat.whole)
            except ChatApiError as error:
                if error.is_temporary:
                    raise
        return await send_to(ChatKey(chat.account, "private", thread.user))

    def _get(self, thread: str) -> _Thread:
        return self._threads.get(thread, _Thread()) if self._threads else _Thread()

    def _put(self, thread: str, now: _Thread) -> None:
        if self._threads is not None and now != self._get(thread):
            self._threads.put(thread, now)

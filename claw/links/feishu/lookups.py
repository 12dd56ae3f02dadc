"""Asking Feishu for what an event leaves out: a quote, a merged forward, a name, or a message as it is now.

One call gives all of them: fetching a message by its id. Only a group's title takes another.
"""

import math
from urllib.parse import quote

import trio
from msgspec import Struct
from msgspec.structs import replace

from claw.core.errors import ClawError
from claw.core.inbound import Forward, Message, Quote
from claw.core.keys import ChatKey, MessageRef
from claw.core.log import log
from claw.core.recent import Recent
from claw.links.feishu.api import GONE, Api, ApiError, message_path
from claw.links.feishu.events import read_copy
from claw.links.feishu.fetched import UNREAD_FORWARDS, UNREADABLE, FetchedMessages, read_forwards, read_quote
from claw.links.feishu.mentions import Bot
from claw.net.errors import NetError

# Seconds. Feishu waits 3 for an acknowledgement. If a merged forward takes longer, that only costs a repeat.
QUOTE_TIMEOUT = 2.0
NAME_TIMEOUT = 1.0
FORWARD_TIMEOUT = 5.0
COPY_TIMEOUT = 10.0
NAME_LIFETIME = 24 * 3600.0
TITLE_LIFETIME = 600.0
NAMELESS_LIFETIME = 3600.0  # for which an id stands in for a name that could not be had


class _Group(Struct):
    """Feishu's answer about a group."""

    name: str | None = None


class Lookups:
    """Fetches messages, and remembers the names and which messages are ours. It outlives connections."""

    def __init__(self, api: Api, bot: Bot, is_ours: Recent[str, bool]) -> None:
        self.bot = bot
        self._api = api
        self._is_ours = is_ours
        self._names = Recent[str, tuple[str, float]]()  # by open id, each with when it expires
        self._titles = Recent[str, tuple[str, float]]()  # the same, by chat id

    async def quote(self, message_id: str) -> Quote | None:
        """An earlier message as a quote, or None if another try might work."""
        try:
            quoted = read_quote(await self._fetch(message_id, QUOTE_TIMEOUT), self.bot)
        except (ApiError, NetError) as error:
            if isinstance(error, ApiError) and not error.is_temporary:
                log.warning("quoted message refused", account=self.bot.account, code=error.code)
                return Quote("", UNREADABLE)
            log.warning("quoted message not fetched", account=self.bot.account, code=_code(error))
            return None
        self._is_ours[message_id] = quoted.is_ours
        return quoted

    async def forwards(self, message_id: str) -> tuple[Forward, ...]:
        """What a merged forward holds, or a note that it could not be read."""
        try:
            return read_forwards(await self._fetch(message_id, FORWARD_TIMEOUT), self.bot)
        except (ApiError, NetError) as error:
            log.warning("merged forward not fetched", account=self.bot.account, code=_code(error))
            return UNREAD_FORWARDS

    def known_name(self, user: str) -> str:
        """What someone was last called, or else their id."""
        return self._names.get(user, (user,))[0]

    async def learn_name(self, user: str, message_id: str) -> None:
        """Find out what a message's sender is called, unless that was lately done or tried."""
        if trio.current_time() < self._names.get(user, ("", -math.inf))[1]:
            return
        try:
            if user in (await self._fetch(message_id, NAME_TIMEOUT)).names():
                return
        except (ApiError, NetError) as error:
            log.debug("sender's name not fetched", account=self.bot.account, code=_code(error))
        self._names[user] = self.known_name(user), trio.current_time() + NAMELESS_LIFETIME

    async def title(self, group: str) -> str:
        """A group's name. It is empty if the app lacks the scope for that, which is optional."""
        title, expires = self._titles.get(group, ("", -math.inf))
        if trio.current_time() < expires:
            return title
        path = f"/im/v1/chats/{quote(group, safe='')}"
        with trio.move_on_after(NAME_TIMEOUT):
            try:
                title = (await self._api.call("GET", path, reply=_Group)).name or ""
            except (ApiError, NetError) as error:
                log.debug("group's title not fetched", account=self.bot.account, code=_code(error))
        self._titles[group] = title, trio.current_time() + TITLE_LIFETIME
        return title

    async def copy(self, chat: ChatKey, ref: MessageRef, source: str) -> Message | None:
        """Works as `KeepsCopies.fetch_copy` does."""
        message_id, _, quoted_id = source.partition(" ")
        try:
            fetched = await self._fetch(message_id, COPY_TIMEOUT)
        except ApiError as error:
            if error.code in GONE:
                return None
            raise
        item = fetched.message
        if item and item.deleted:
            return None
        if item is None or item.sender.open_id != ref.sender:
            raise ClawError("Feishu's copy is not from the message's sender")
        if (message := read_copy(fetched, item, chat, ref, self.bot)) is None:
            raise ClawError("Feishu's copy is of a kind that claw cannot read")
        parent, quote = item.parent_id or quoted_id, None
        if quoted_id or (parent and not message.addressed and parent not in self._is_ours):
            quote = await self.quote(parent)
        if quoted_id and quote is None:
            raise ClawError("Feishu did not give the message that it replies to")
        return replace(
            message,
            addressed=message.addressed or self._is_ours.get(parent, False),
            quote=quote if quoted_id else None,
            sender_name=message.sender_name and self.known_name(ref.sender),
            source=source,
        )

    async def _fetch(self, message_id: str, seconds: float) -> FetchedMessages:
        """Raises `ApiError` or `NetError`."""
        path = f"{message_path(message_id)}?card_msg_content_type=user_card_content&with_sender_name=true"
        with trio.move_on_after(seconds):
            fetched = await self._api.call("GET", path, reply=FetchedMessages)
            names, expires = fetched.names(), trio.current_time() + NAME_LIFETIME
            self._names.update((user, (name, expires)) for user, name in names.items())
            return fetched
        raise NetError("Feishu did not answer in time")


def with_quote(message: Message, quoted_id: str, quote: Quote) -> Message:
    """The message with its quote, and with a `source` that makes its copy quote the same message."""
    return replace(message, quote=quote, source=f"{message.ref.id} {quoted_id}")


def _code(error: ApiError | NetError) -> int:
    return error.code if isinstance(error, ApiError) else 0

"""From an event's payload to its acknowledgement: fetch its quote, keep its chat's order, record it."""

from urllib.parse import quote

import trio
from msgspec.structs import replace

from claw.core.inbound import Message, Quote, Unsupported
from claw.core.keys import ChatKey
from claw.core.link import Port
from claw.core.log import log
from claw.core.recent import Recent
from claw.links.feishu.api import MESSAGES, Api
from claw.links.feishu.codes import ApiError
from claw.links.feishu.connection import Acknowledge
from claw.links.feishu.events import UNREADABLE, Arrival, Bot, FetchedMessages, read_event, read_quote
from claw.links.feishu.topics import Topics
from claw.net.errors import NetError

QUOTE_WITHIN = 2.0  # seconds, of the 3 that Feishu waits for an acknowledgement
MAX_UNRECORDED = 512  # past this an event gets no acknowledgement, so Feishu brings it again later


class _Undecided(Exception):
    """Only its parent can tell whether a message is for us, and that cannot be had just now."""


class Intake:
    """`is_ours` tells, of the messages that we lately sent or fetched, whether we wrote them."""

    def __init__(
        self,
        api: Api,
        bot: Bot,
        port: Port,
        topics: Topics,
        is_ours: Recent[str, bool],
        nursery: trio.Nursery,
    ) -> None:
        self._api = api
        self._bot = bot
        self._port = port
        self._topics = topics
        self._is_ours = is_ours
        self._nursery = nursery
        self._latest: dict[ChatKey, trio.Event] = {}  # set once all that came in the chat is recorded
        self._unrecorded = 0

    def take(self, payload: bytes, acknowledge: Acknowledge) -> None:
        if self._unrecorded >= MAX_UNRECORDED:
            log.warning("too many events at once, one left for redelivery", account=self._bot.account)
            return
        try:
            arrival = read_event(payload, self._bot, self._api.now())
        except (ValueError, OverflowError, RecursionError):
            log.warning("malformed event skipped", account=self._bot.account)
            arrival = None
        before, done = None, trio.Event()
        if arrival:
            before, self._latest[arrival.event.chat] = self._latest.get(arrival.event.chat), done
        self._unrecorded += 1
        self._nursery.start_soon(self._see_through, arrival, before, done, acknowledge)

    async def _see_through(
        self, arrival: Arrival | None, before: trio.Event | None, done: trio.Event, acknowledge: Acknowledge
    ) -> None:
        taken = arrival is None or await self._record(arrival, before)
        done.set()
        if arrival and self._latest.get(arrival.event.chat) is done:
            del self._latest[arrival.event.chat]
        await acknowledge(taken)
        self._unrecorded -= 1

    async def _record(self, arrival: Arrival, before: trio.Event | None) -> bool:
        """Quotes are fetched side by side, so that waiting in line adds nothing to an event's time."""
        try:
            event = await self._with_quote(arrival)
        except _Undecided:
            event = None
        if before is not None:
            await before.wait()
        if event is None:
            return False
        if arrival.root and event.addressed:
            self._topics.note(self._port, event.chat.topic, root=arrival.root, latest=event.ref.id)
        await self._port.hand_on(event)
        return True

    async def _with_quote(self, arrival: Arrival) -> Message | Unsupported:
        event, parent = arrival.event, arrival.parent
        if not parent:
            return event
        # Each message of a topic names its root as the parent. That is worth quoting only the first time.
        is_implied = parent == arrival.root
        wanted = isinstance(event, Message) and not (is_implied and self._topics.anchors(event.chat.topic))
        addressed = event.addressed or self._is_ours.get(parent)  # None: not known yet
        quoted = None
        if addressed is None or (addressed and wanted):
            quoted = await self._fetch(parent)
        if addressed is None:
            if quoted is None:
                raise _Undecided
            addressed = quoted.sender == self._bot.open_id
        event = replace(event, addressed=addressed)
        quoted = quoted or Quote("", UNREADABLE)
        if not (addressed and wanted) or (is_implied and quoted.text == UNREADABLE):
            return event
        return replace(event, quote=quoted)

    async def _fetch(self, message_id: str) -> Quote | None:
        """None if another try might work."""
        path = f"{MESSAGES}/{quote(message_id, safe='')}?card_msg_content_type=user_card_content"
        code = 0
        with trio.move_on_after(QUOTE_WITHIN):
            try:
                quoted = read_quote(await self._api.call("GET", path, reply=FetchedMessages), self._bot)
            except NetError:
                pass
            except ApiError as error:
                code = error.code
                if not error.may_pass:
                    log.warning("quoted message refused", account=self._bot.account, code=code)
                    return Quote("", UNREADABLE)
            else:
                self._is_ours[message_id] = quoted.sender == self._bot.open_id
                return quoted
        log.warning("quoted message not fetched", account=self._bot.account, code=code)
        return None

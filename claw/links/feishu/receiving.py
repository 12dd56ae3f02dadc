"""Receiving from Feishu: an event is read, completed by lookups, recorded in order, and acknowledged."""

import msgspec
import trio
from msgspec.structs import replace

from claw.core.inbound import Deletion, Message, Quote, Unsupported
from claw.core.keys import ChatKey, MessageRef
from claw.core.link import Port
from claw.core.log import log
from claw.core.recent import Recent
from claw.links.feishu.api import Api
from claw.links.feishu.connection import Acknowledge
from claw.links.feishu.events import Arrival, read_event
from claw.links.feishu.fetched import UNREADABLE
from claw.links.feishu.lookups import QUOTE_TIMEOUT, Lookups, with_quote

MAX_UNRECORDED = 512  # past this an event gets no acknowledgement, so Feishu brings it again later
MAX_TOPICS = 500  # past this, the one that was quiet longest is forgotten until someone writes in it again
MAX_SENDERS = 200  # of whom one message each is remembered
_TOPICS_NOTE, _SENDERS_NOTE = "topics", "senders"


class KnownMessages:
    """What the link remembers of earlier messages, for receiving and for sending. It outlives connections.

    Feishu posts into a topic only by replying to one of its messages, so each topic's are kept on disk.
    It names a person only with a message of theirs, and a press is none, so one of each sender's is kept too.
    """

    def __init__(self) -> None:
        self.is_ours = Recent[str, bool]()  # whether we wrote it, for each that was lately sent or fetched
        self._topics = Recent[str, tuple[str, ...]](MAX_TOPICS)
        self._senders = Recent[str, str](MAX_SENDERS)

    def load(self, port: Port) -> None:
        stored = msgspec.json.decode(port.recall(_TOPICS_NOTE) or "{}", type=dict[str, tuple[str, ...]])
        self._topics.clear()
        self._topics.update(stored)
        if not self._senders:
            self._senders.update(msgspec.json.decode(port.recall(_SENDERS_NOTE) or "{}", type=dict[str, str]))

    def message_from(self, user: str) -> str | None:
        return self._senders.get(user)

    def note_sender(self, port: Port, ref: MessageRef) -> None:
        """Any message serves, so only a sender's first one costs a write."""
        is_new = ref.sender not in self._senders
        self._senders[ref.sender] = ref.id
        if is_new:
            port.remember(_SENDERS_NOTE, msgspec.json.encode(dict(self._senders)).decode())

    def reply_targets(self, topic: str) -> tuple[str, ...]:
        """A topic's messages to reply to, the best first. There are two, since either may be recalled."""
        return self._topics.get(topic, ())

    def note_topic(self, port: Port, topic: str, *, root: str, latest: str) -> None:
        self._topics[topic] = tuple(dict.fromkeys((latest, root)))
        port.remember(_TOPICS_NOTE, msgspec.json.encode(dict(self._topics)).decode())


class _Undecided(Exception):
    """Only a message's parent can tell whether it is for us, and the parent cannot be fetched just now."""


class Receiver:
    """The receiving side of one connection. Each event has a task, and those of one chat keep their order."""

    def __init__(
        self, api: Api, lookups: Lookups, port: Port, known: KnownMessages, nursery: trio.Nursery
    ) -> None:
        self._api = api
        self._lookups = lookups
        self._bot = lookups.bot
        self._port = port
        self._known = known
        self._nursery = nursery
        self._latest: dict[ChatKey, trio.Event] = {}  # set once all that came in the chat is recorded
        self._unrecorded = 0
        self._is_overrun = False  # from an event that found no room, until all are recorded

    def take(self, payload: bytes, acknowledge: Acknowledge) -> None:
        """Start on an event, without waiting: the socket's reader calls this."""
        if self._unrecorded >= MAX_UNRECORDED:
            if not self._is_overrun:
                log.warning("too many events at once, some left for redelivery", account=self._bot.account)
            self._is_overrun = True
            return
        arrival = self._read(payload)
        before, done = None, trio.Event()
        if isinstance(arrival, Arrival):
            before, self._latest[arrival.event.chat] = self._latest.get(arrival.event.chat), done
        self._unrecorded += 1
        self._nursery.start_soon(self._record_and_acknowledge, arrival, before, done, acknowledge)

    def _read(self, payload: bytes) -> Arrival | Deletion | None:
        try:
            return read_event(payload, self._bot, self._api.session.now(), self._port.allows)
        except (ValueError, OverflowError, RecursionError):
            log.warning("malformed event skipped", account=self._bot.account)
            return None

    async def _record_and_acknowledge(
        self,
        arrival: Arrival | Deletion | None,
        before: trio.Event | None,
        done: trio.Event,
        acknowledge: Acknowledge,
    ) -> None:
        taken = True
        if isinstance(arrival, Arrival):
            taken = await self._record(arrival, before)
            done.set()
            if self._latest.get(arrival.event.chat) is done:
                del self._latest[arrival.event.chat]
        elif arrival and not self._known.is_ours.get(arrival.target):  # we recall each preview ourselves
            await self._port.hand_on(arrival)  # at once: if it overtakes its message, that never starts
        await acknowledge(taken)
        self._unrecorded -= 1
        self._is_overrun &= self._unrecorded > 0

    async def _record(self, arrival: Arrival, before: trio.Event | None) -> bool:
        """Hand the event on, once the one `before` it is recorded. False if Feishu must bring it again.

        Lookups run side by side, so that waiting for the one before adds nothing to an event's time.
        A stranger's event costs no call, and no place among the topics.
        """
        sender = arrival.event.ref.sender
        if before is not None and not self._port.allows(sender):
            await before.wait()  # it may be their /pair
        if not self._port.allows(sender):
            await self._port.hand_on(arrival.event)
            return True
        if arrival.unread and isinstance(whole := self._read(arrival.unread), Arrival):
            arrival = whole
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._wait_for_turn, arrival.event, before)
            event = await self._completed(arrival)
        if event is None:
            return False
        if arrival.root and self._is_for_us(event):
            self._known.note_topic(self._port, event.chat.topic, root=arrival.root, latest=event.ref.id)
        if isinstance(event, Message) and not event.pressed and self._is_for_us(event):
            self._known.note_sender(self._port, event.ref)
        await self._port.hand_on(event)
        return True

    async def _wait_for_turn(self, event: Message | Unsupported, before: trio.Event | None) -> None:
        if before is not None:
            await before.wait()
        if isinstance(event, Message) and event.forwards:  # the one before may be the comment on it
            self._port.expect(event.chat, event.ref.sender)

    def _is_for_us(self, event: Message | Unsupported) -> bool:
        if event.addressed:
            return True
        return self._port.listens(event.chat) and not (isinstance(event, Message) and event.for_others)

    async def _completed(self, arrival: Arrival) -> Message | Unsupported | None:
        """The event with all that it lacked, or None if that must wait until Feishu brings it again."""
        deadline = trio.current_time() + QUOTE_TIMEOUT
        try:
            event = await self._with_quote(arrival)
        except _Undecided:
            return None
        if isinstance(event, Unsupported):
            return event
        if event.forwards:  # even if it is not for us, since it may belong to a comment that is
            event = replace(event, forwards=await self._lookups.forwards(event.ref.id))
        if not event.sender_name:
            return event
        if self._is_for_us(event) and not (event.pressed or event.forwards):
            with trio.move_on_at(deadline):  # a name gets only the time that the quote has left
                await self._lookups.learn_name(event.ref.sender, event.ref.id)
        return replace(event, sender_name=self._lookups.known_name(event.ref.sender))

    async def _with_quote(self, arrival: Arrival) -> Message | Unsupported:
        event, parent = arrival.event, arrival.parent
        if not parent:
            return event
        # Each message of a topic names its root as the parent. That is worth quoting only the first time.
        is_implied = parent == arrival.root
        was_quoted = is_implied and bool(self._known.reply_targets(event.chat.topic))
        wanted = isinstance(event, Message) and not was_quoted
        addressed = event.addressed or self._known.is_ours.get(parent)  # None: not known yet
        quoted = None
        if addressed is None or (wanted and (addressed or self._is_for_us(event))):
            quoted = await self._lookups.quote(parent)
        if addressed is None:
            if quoted is None and not self._is_for_us(event):
                raise _Undecided
            addressed = quoted is not None and quoted.is_ours
        event = replace(event, addressed=addressed)
        quoted = quoted or Quote("", UNREADABLE)
        if isinstance(event, Unsupported) or not (wanted and self._is_for_us(event)):
            return event
        return event if is_implied and quoted.text == UNREADABLE else with_quote(event, parent, quoted)

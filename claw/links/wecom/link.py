"""One WeCom AI bot as a `Link`."""

import math
import time
from functools import partial
from typing import NoReturn

import trio

from claw.config.channels import Channel
from claw.core.errors import ClawError, ungrouped
from claw.core.inbound import Inbound, Message, Unsupported
from claw.core.keys import ChatKey
from claw.core.link import LinkDown, LinkStopped, Port, SendHeld, SendLater, SendRefused
from claw.core.outbound import Ended, Outbound, Progress, Question, Receipt, Typing
from claw.core.recent import Recent
from claw.links.arrivals import Arrivals
from claw.links.presses import Presses
from claw.links.sender import Sender
from claw.links.wecom import render
from claw.links.wecom.connection import Connection
from claw.links.wecom.events import read_event
from claw.links.wecom.kind import WECOM, WeComOptions
from claw.links.wecom.media import IncomingFiles, files_of
from claw.links.wecom.quotas import ChatQuotas
from claw.links.wecom.sending import WeComMessages
from claw.links.wecom.wire import NO_PUSH_HERE, NO_PUSH_NOW, ApiError, Frame
from claw.net.errors import NetError
from claw.texts.wecom import BAD_CREDENTIALS

LIMITS = {60.0: 30, 3600.0: 1000}  # messages to one chat, by seconds
ROOM = 5  # messages that must fit before an item is sent: its own tries, and the end of a preview
MAX_WAITS = 2  # for a chat that takes no push; after those, it is taken to be closed and not just throttled


class WeComLink:
    """The link to one bot: it receives and sends over one socket."""

    def __init__(self, channel: Channel) -> None:
        self.abilities = WECOM.abilities_of(channel)
        self._account = channel.account
        assert isinstance(channel.options, WeComOptions)
        self._bot_name = channel.options.bot_name
        self._connection = Connection(channel)
        self._arrivals = Arrivals()
        self._files = IncomingFiles(channel)
        self._quotas = ChatQuotas(LIMITS)
        self._messages = WeComMessages(self._connection, self._quotas)
        self._sender = Sender(self._messages)
        self._presses = Presses()
        self._waits = Recent[ChatKey, int]()
        self.split = render.split
        self.download = self._files.download

    def warning(self) -> None:
        """Whatever troubles a whole WeCom bot also ends its connection."""

    async def serve(self, port: Port) -> NoReturn:
        self._messages.streams.keep_in(port)
        with ungrouped(ClawError):
            async with trio.open_nursery() as nursery:
                self._arrivals.resume(port, nursery)
                try:
                    async with self._connection.open(self._take) as connected:
                        connected.start_soon(self._messages.streams.keep_finishing)
                        port.connected()
                        await self._connection.keep_pinging()
                except LinkStopped:
                    await self._arrivals.drain()  # no later connection would
                    raise
                except (ApiError, NetError) as error:
                    if isinstance(error, ApiError) and error.is_bad_token:
                        raise LinkStopped(BAD_CREDENTIALS.english, chinese=BAD_CREDENTIALS.chinese) from None
                    raise LinkDown(f"The connection to WeCom failed: {error}.") from None

    def _take(self, frame: Frame) -> None:
        if event := read_event(frame, self._account, time.time(), self._bot_name):
            self._arrivals.take(event, partial(self._complete, frame, event))

    async def _complete(self, frame: Frame, event: Message | Unsupported, port: Port) -> Inbound:
        self._messages.note(frame, event)
        self._presses.note(event)
        self._waits.pop(event.chat, None)  # it has written, so earlier refusals say nothing of it now
        if isinstance(event, Unsupported):
            return event
        if any(file.handle for file in files_of(event)):
            port.expect(event.chat, event.ref.sender)
        return await self._files.start(event)

    async def send(self, chat: ChatKey, item: Outbound) -> None:
        if isinstance(item, Typing | Receipt | Progress | Ended):
            if isinstance(item, Ended) or self._quotas.has_spare(chat):
                await self._sender.send(chat, item)
            return
        cards = math.ceil(len(item.buttons) / render.MAX_BUTTONS) if isinstance(item, Question) else 0
        if wait := self._quotas.wait_for(chat, ROOM + cards):
            raise SendLater(after=wait, is_unsent=True)
        waits = self._waits.pop(chat, 0)
        try:
            await self._sender.send(chat, self._presses.to_send(chat, item))
        except (SendLater, SendRefused) as error:
            if error.code == NO_PUSH_HERE or (error.code == NO_PUSH_NOW and waits >= MAX_WAITS):
                raise SendHeld(error.code) from None
            self._waits[chat] = waits + (error.code == NO_PUSH_NOW)
            raise

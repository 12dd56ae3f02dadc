"""One Matrix account as a `Link`."""

from typing import NoReturn

import trio

from claw.config.channels import Channel
from claw.core.errors import ClawError, ungrouped
from claw.core.files import Download
from claw.core.inbound import Message
from claw.core.keys import ChatKey, MessageRef
from claw.core.link import LinkDown, LinkStopped, Port
from claw.core.outbound import Outbound, Settled
from claw.links.description import BotUnfit
from claw.links.matrix import sending
from claw.links.matrix.account import BAD_TOKEN, identify
from claw.links.matrix.api import Api, ApiError, Timing
from claw.links.matrix.kind import MATRIX
from claw.links.matrix.membership import Membership
from claw.links.matrix.reading import Reader
from claw.links.matrix.receiving import Receiver
from claw.links.matrix.rooms import Rooms
from claw.links.sender import Sender
from claw.net.errors import NetError


class MatrixLink:
    """The link to one account: it receives by long polling, and sends through the shared sender."""

    def __init__(self, channel: Channel, *, timing: Timing | None = None) -> None:
        self.abilities = MATRIX.abilities_of(channel)
        self._channel = channel
        self._api = Api(channel, timing)
        self._messages = sending.MatrixMessages(self._api)
        self._sender = Sender(self._messages)
        self._reader: Reader | None = None  # once it has connected
        self.split = sending.split
        self.download: Download = self._api.download

    def warning(self) -> None:
        """Whatever troubles a whole Matrix account also ends its connection."""

    async def send(self, chat: ChatKey, item: Outbound) -> None:
        if isinstance(item, Settled) and item.optional:  # it only tidies up
            await self._api.allowance.wait(leaving=sending.FOR_ANSWERS)
        await self._sender.send(chat, item)

    async def fetch_copy(self, chat: ChatKey, ref: MessageRef, source: str) -> Message | None:
        if self._reader is None:
            raise ClawError("claw has not reached the Matrix server yet")
        return await self._reader.copy(chat, ref, source)

    async def serve(self, port: Port) -> NoReturn:
        try:
            async with self._api.session.connection("Cannot reach the Matrix server"):
                rooms = Rooms(
                    self._channel.account, await identify(self._api, self._channel), self._api, port
                )
                self._messages.rooms, self._reader = rooms, Reader(self._api, rooms, port)
                with ungrouped(ApiError, NetError):
                    async with trio.open_nursery() as nursery:
                        membership = Membership(self._api, rooms, port, nursery)
                        nursery.start_soon(membership.keep_accepting)
                        nursery.start_soon(self._messages.keep_offering)
                        await Receiver(self._api, rooms, membership, self._reader, port).serve()
        except BotUnfit as error:
            raise LinkStopped(error.why.english, chinese=error.why.chinese) from None
        except ApiError as error:
            if error.is_bad_token:
                raise LinkStopped(BAD_TOKEN.english, chinese=BAD_TOKEN.chinese) from None
            raise LinkDown(f"{error}.") from None

"""One Matrix account as a `Link`."""

from functools import partial
from typing import NoReturn

from msgspec.structs import replace

from claw.config.channels import Channel
from claw.core.errors import ClawError
from claw.core.files import Download
from claw.core.inbound import Message
from claw.core.keys import ChatKey, MessageRef
from claw.core.link import Port
from claw.core.outbound import Outbound, Settled
from claw.delivery.markdown_html import split_for_html
from claw.links.matrix.account import identify
from claw.links.matrix.api import Api
from claw.links.matrix.kind import MATRIX
from claw.links.matrix.receiving import Receiver
from claw.links.matrix.rooms import Rooms
from claw.links.matrix.sending import MAX_TEXT_BYTES, MatrixMessages
from claw.links.sender import Sender
from claw.texts.matrix import BAD_TOKEN


class MatrixLink:
    """The link to one account: it receives by long polling, and sends through the shared sender."""

    def __init__(self, channel: Channel) -> None:
        self.abilities = MATRIX.abilities_of(channel)
        self._channel = channel
        self._api = Api(channel)
        self._messages = MatrixMessages(self._api)
        self._sender = Sender(self._messages)
        self._receiver: Receiver | None = None
        self.split = partial(split_for_html, limit=MAX_TEXT_BYTES)
        self.download: Download = self._api.download

    def warning(self) -> None:
        """Whatever troubles a whole Matrix account also ends its connection."""

    async def send(self, chat: ChatKey, item: Outbound) -> None:
        if isinstance(item, Settled) and item.optional:  # it only tidies up
            await self._api.wait_for_spare()
        await self._sender.send(chat, item)

    async def fetch_copy(self, chat: ChatKey, ref: MessageRef, source: str) -> Message | None:
        if self._receiver is None:
            raise ClawError("claw has not reached the Matrix server yet")
        copy = await self._receiver.reader.read_again(source, ref.sender, ref.id)
        return replace(copy, chat=chat, ref=ref) if isinstance(copy, Message) else None

    async def serve(self, port: Port) -> NoReturn:
        async with self._api.session.serving("Cannot reach the Matrix server", BAD_TOKEN) as nursery:
            bot = await identify(self._api, self._channel)
            self._messages.rooms = Rooms(self._channel.account, bot, self._api, port)
            self._receiver = Receiver(self._api, self._messages.rooms, port, nursery)
            nursery.start_soon(self._messages.reactions.serve, self._messages.react, self._api.wait_for_spare)
            await self._receiver.serve()

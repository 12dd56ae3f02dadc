"""One Discord bot as a `Link`: its connections, and what ends them."""

from typing import NoReturn

from claw.config.channels import Channel
from claw.core.errors import ClawError
from claw.core.inbound import Message
from claw.core.keys import ChatKey, MessageRef
from claw.core.link import LinkDown, LinkStopped, Port
from claw.links.discord import render
from claw.links.discord.api import Api, download_file
from claw.links.discord.kind import DISCORD
from claw.links.discord.reader import Reader
from claw.links.discord.receiving import Receiver
from claw.links.discord.sending import DiscordMessages
from claw.links.discord.wire import CONTENT_INTENT, READS_CONTENT
from claw.links.gateway import Endpoint, Gateway
from claw.links.opened_threads import OpenedThreads
from claw.links.sender import Sender
from claw.net.errors import SocketClosed
from claw.texts.discord import BAD_TOKEN, NO_CONTENT, REFUSED_FOR_GOOD

_INTENTS = 1 << 0 | 1 << 9 | 1 << 12  # servers, their messages, and private messages
# The gateway's close codes. After any other, the session is resumed.
_TOKEN_REJECTED, _CONTENT_FORBIDDEN = 4004, 4014
_SESSION_LOST, _FINAL = (4003, 4007, 4009), range(4010, 4014)


class DiscordLink:
    """The link to one bot: it receives over the gateway, and sends through the shared sender."""

    def __init__(self, channel: Channel) -> None:
        self.abilities = DISCORD.abilities_of(channel)
        self._channel = channel
        self._api = Api(channel)
        self._gateway = Gateway("Discord", channel.token, "v=10&encoding=json", self._api.session.now)
        self._threads = OpenedThreads()
        self._content_was_refused = False
        self._reader: Reader | None = None
        self.split = render.split
        self.send = Sender(DiscordMessages(self._api, self._threads)).send
        self.download = download_file

    def warning(self) -> str | None:
        return NO_CONTENT.english if self._gateway.session.intents == _INTENTS else None

    async def serve(self, port: Port) -> NoReturn:
        self._reader = reader = Reader(self._channel.account, self._api, self._gateway, self._threads, port)
        self._gateway.restore(port)
        self._threads.restore(port)
        async with self._api.session.serving("Cannot reach Discord", BAD_TOKEN) as nursery:
            receiver = Receiver(self._channel, self._api, self._gateway, reader, port, nursery)
            await receiver.watch_private_chats()
            # Asking for an intent that is off would waste a log-in, and the session too, at every start.
            is_on = (await self._api.application()).flags & READS_CONTENT
            intents = _INTENTS | (CONTENT_INTENT if is_on and not self._content_was_refused else 0)
            endpoint = await self._api.call("GET", "/gateway/bot", Endpoint)
            try:
                await self._gateway.serve(port, endpoint, intents, receiver.take)
            except SocketClosed as closed:
                raise self._after_close(closed.code) from None

    async def fetch_copy(self, chat: ChatKey, ref: MessageRef, source: str) -> Message | None:
        if self._reader is None:
            raise ClawError("claw has not reached Discord yet")
        return await self._reader.fetch_copy(chat, ref, source)

    def _after_close(self, code: int) -> LinkDown | LinkStopped:
        if code == _TOKEN_REJECTED or code in _FINAL:
            why = BAD_TOKEN if code == _TOKEN_REJECTED else REFUSED_FOR_GOOD.filled(code=code)
            return LinkStopped(why.english, chinese=why.chinese)
        if code in _SESSION_LOST:
            self._gateway.forget_session()
        self._content_was_refused |= code == _CONTENT_FORBIDDEN
        return LinkDown(f"The connection to Discord was closed (code {code}).")

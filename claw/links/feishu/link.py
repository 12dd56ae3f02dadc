"""Feishu and Lark as a `Link`."""

from typing import NoReturn

import trio

from claw.config.channels import Channel
from claw.core.errors import ClawError, ungrouped
from claw.core.files import Download
from claw.core.keys import ChatKey
from claw.core.link import Abilities, LinkDown, Port, SendLater
from claw.core.outbound import Ended, File, Outbound, Progress, Question, Settled, Text
from claw.core.recent import Recent
from claw.links.feishu import render
from claw.links.feishu.api import Api
from claw.links.feishu.codes import ApiError
from claw.links.feishu.connection import connect
from claw.links.feishu.intake import Intake
from claw.links.feishu.sending import Sender
from claw.links.feishu.topics import Topics
from claw.links.feishu.verify import identify
from claw.net.errors import NetError

# Feishu allows an app 1,000 sends a minute, and a chat 5 a second. The gaps leave room for a burst.
ABILITIES = Abilities(
    sends_per_second=16,
    chat_gap=0.4,
    group_gap=0.4,
    preview_every=1.0,
    edits_previews=True,
    wants_keys=True,
    buttons=True,
)


class FeishuLink:
    def __init__(self, channel: Channel) -> None:
        self.abilities = ABILITIES
        self._channel = channel
        self._api = Api(channel)
        self._topics = Topics()
        self._is_ours: Recent[str, bool] = Recent()
        self._sender = Sender(self._api, self._topics, self._is_ours)
        self.download: Download = self._api.download

    async def serve(self, port: Port) -> NoReturn:
        self._topics.load(port)
        try:
            async with self._api.keeping_connections():
                await self._serve(port)
        except NetError as error:
            raise LinkDown(f"The connection to Feishu failed: {error}.") from None

    def split(self, markdown: str) -> list[str]:
        return render.split(markdown)

    async def send(self, chat: ChatKey, item: Outbound) -> None:
        try:
            match item:
                case Text():
                    await self._sender.say(chat, item)
                case File():
                    await self._sender.send_file(chat, item)
                case Question():
                    await self._sender.ask(chat, item)
                case Settled():
                    await self._sender.settle(chat, item)
                case Progress():
                    await self._sender.previews.show(chat, item)
                case Ended():
                    await self._sender.previews.end(chat, item)
        except NetError:
            raise SendLater from None
        except ApiError as error:
            raise error.for_outbox() from None

    async def _serve(self, port: Port) -> NoReturn:
        bot = await identify(self._api, self._channel)
        async with connect(self._api) as connection:
            with ungrouped(ClawError):
                async with trio.open_nursery() as nursery:
                    intake = Intake(self._api, bot, port, self._topics, self._is_ours, nursery)
                    nursery.start_soon(connection.keep_pinging)
                    port.connected()
                    await connection.read(intake.take)

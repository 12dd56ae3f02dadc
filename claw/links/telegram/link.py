"""One Telegram bot as a `Link`."""

from collections import deque
from typing import NoReturn

import trio

from claw.config.channels import Channel
from claw.core.errors import ungrouped
from claw.core.files import Download
from claw.core.keys import ChatKey
from claw.core.link import Abilities, LinkDown, LinkStopped, Port
from claw.core.outbound import Outbound
from claw.links.telegram import render
from claw.links.telegram.api import BAD_TOKEN, WEBHOOK, Api, Refused
from claw.links.telegram.polling import Poller, Timing
from claw.links.telegram.sending import Sender
from claw.links.telegram.wire import User
from claw.net.errors import NetError

CONFLICT = 409
MAX_CONFLICTS = 5  # this many within the window are a rival, and not a last poll of our own
CONFLICT_WINDOW = 600.0
RIVAL = (
    "Another program is taking this bot's messages. Stop it or give claw a bot of its own, then restart claw."
)


class TelegramLink:
    abilities = Abilities(
        sends_per_second=30,
        chat_gap=1.0,
        group_gap=3.4,  # 20 a minute, with the first burst
        preview_every=1.5,
        group_preview_every=3.0,
        edits_previews=True,
        buttons=True,
    )

    def __init__(self, channel: Channel, *, timing: Timing | None = None) -> None:
        self._account = channel.account
        self._timing = timing or Timing()
        self._api = Api(channel, self._timing.call)
        self._sender = Sender(self._api)
        self._conflicts: deque[float] = deque(maxlen=MAX_CONFLICTS)
        self.download: Download = self._api.download

    async def serve(self, port: Port) -> NoReturn:
        try:
            async with self._api.keeping_connections():
                bot = await self._api.call_patiently("getMe", {}, User)
                with ungrouped(Refused, NetError):
                    await Poller(self._account, self._api, bot, port, self._timing).serve()
        except NetError as error:
            raise LinkDown(f"Cannot reach Telegram: {error}.") from None
        except Refused as refusal:
            raise self._verdict(refusal) from None

    def split(self, markdown: str) -> list[str]:
        return render.split(markdown)

    async def send(self, chat: ChatKey, item: Outbound) -> None:
        await self._sender.send(chat, item)

    def _verdict(self, refusal: Refused) -> LinkDown | LinkStopped:
        if refusal.is_bad_token:
            return LinkStopped(BAD_TOKEN)
        if refusal.code != CONFLICT:
            return LinkDown(f"{refusal}.")
        if refusal.says("webhook"):
            return LinkStopped(f"{WEBHOOK} Then restart claw.")
        self._conflicts.append(now := trio.current_time())
        if len(self._conflicts) == MAX_CONFLICTS and now - self._conflicts[0] < CONFLICT_WINDOW:
            return LinkStopped(RIVAL)
        return LinkDown("Another program may be taking this bot's messages.")

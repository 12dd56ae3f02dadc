"""One WeChat bot as a `Link`."""

from functools import partial
from typing import NoReturn

import trio
from msgspec.structs import replace

from claw.config.channels import Channel
from claw.core.link import LinkDown, Port
from claw.links.quotable import QuotableMessages
from claw.links.reply_tokens import ReplyTokens
from claw.links.sender import Sender
from claw.links.wechat import render
from claw.links.wechat.api import STALE_TOKEN, Api, ApiError
from claw.links.wechat.kind import WECHAT
from claw.links.wechat.media import download_media
from claw.links.wechat.receiving import Receiver
from claw.links.wechat.sending import WeChatMessages
from claw.texts import wechat as say

# Seconds. Tencent's own client waits as long before it tries a stale token again, in case it has recovered.
# A new scan does not wait, since it replaces the link.
STALE_PAUSE = 3600.0


class WeChatLink:
    """The link to one bot. The outbox keeps its replies within the ration."""

    def __init__(self, channel: Channel) -> None:
        self._account = channel.account
        self._api, contexts, quotable = Api(channel), ReplyTokens(), QuotableMessages()
        self._receiver = Receiver(self._api, channel, contexts, quotable)
        self._messages = WeChatMessages(self._api, contexts, quotable)
        self._paused_until = 0.0  # Trio's time
        self.abilities = replace(WECHAT.abilities, ration=self._api.options.ration)
        self.download = partial(download_media, self._api)
        self.split = render.split
        self.send = Sender(self._messages).send

    def warning(self) -> str | None:
        if not self._messages.is_unconfirmed:
            return None
        return (say.NOT_DELIVERED if self._messages.refusals.expects_ids else say.NOT_CONFIRMED).english

    async def serve(self, port: Port) -> NoReturn:
        await trio.sleep_until(self._paused_until)
        self._messages.refusals.keep_in(port)
        try:
            async with (
                self._api.session.connection("The connection to WeChat failed"),
                self._messages.typing.running(),
            ):
                await self._receiver.serve(port)
        except ApiError as error:
            if error.code == STALE_TOKEN:  # not for a 401, which may be a gateway's passing fault
                self._paused_until = trio.current_time() + STALE_PAUSE
            why = error.explained(self._account)
            raise LinkDown(why.english, chinese=why.chinese) from None

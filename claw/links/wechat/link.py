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
from claw.links.wechat.api import Api, ApiError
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
        return say.NOT_DELIVERED.english if self._messages.is_dropping else None

    async def serve(self, port: Port) -> NoReturn:
        await trio.sleep_until(self._paused_until)
        try:
            async with (
                self._api.session.connection("The connection to WeChat failed"),
                self._messages.typing.running(),
            ):
                await self._receiver.serve(port)
        except ApiError as error:
            if error.is_bad_token:
                self._paused_until = trio.current_time() + STALE_PAUSE
            why = say.STALE_TOKEN if error.is_bad_token else say.REFUSED
            why = why.filled(code=error.code, account=self._account.replace(":", "."))
            raise LinkDown(why.english, chinese=why.chinese) from None

"""One Feishu or Lark app as a `Link`, and the check of its credentials."""

from typing import NoReturn

import msgspec
import trio
from msgspec import Struct

from claw.config.channels import Channel
from claw.core.errors import ClawError, ungrouped
from claw.core.files import Download
from claw.core.inbound import Message
from claw.core.keys import ChatKey, MessageRef
from claw.core.link import LinkDown, LinkStopped, Port
from claw.links.description import BadCredentials, BotUnfit
from claw.links.feishu import render
from claw.links.feishu.api import BAD_CREDENTIALS, OUT_OF_QUOTA, QUOTA_ADVICE, Api, ApiError, NoToken
from claw.links.feishu.connection import connect
from claw.links.feishu.kind import FEISHU
from claw.links.feishu.lookups import Lookups
from claw.links.feishu.mentions import Bot
from claw.links.feishu.receiving import KnownMessages, Receiver
from claw.links.feishu.sending import FeishuMessages
from claw.links.sender import Sender
from claw.net.errors import NetError
from claw.texts import Phrase

_CHECK_CREDENTIALS = (
    "Check appId and appSecret against Credentials & Basic Info in the developer console; "
    "an app made on Lark needs Lark's apiUrl."
)
_BAD_CREDENTIALS_ZH = (
    "飞书不接受这个应用的凭据。请到开发者后台的“凭证与基础信息”核对，在“设置”的聊天账号里重新填写。"
    "在 Lark 上创建的应用要使用 Lark 的服务器。"
)
_ADD_A_BOT = "Add the Bot feature to the app in the developer console, and publish a version."
_ADD_A_BOT_ZH = "请在开发者后台为应用添加“机器人”能力，然后发布版本。"


class _NoBot(LinkDown):
    """The app lacks the Bot feature."""

    def __init__(self, cause: object) -> None:
        super().__init__(f"{cause}. {_ADD_A_BOT}", chinese=_ADD_A_BOT_ZH)


class FeishuLink:
    """The link to one app: it receives over a WebSocket, and sends through the shared sender."""

    def __init__(self, channel: Channel) -> None:
        self.abilities = FEISHU.abilities_of(channel)
        self._channel = channel
        self._api = Api(channel)
        self._known = KnownMessages()
        self._lookups: Lookups | None = None  # once the bot is known
        self.split = render.split
        self.send = Sender(FeishuMessages(self._api, self._known)).send
        self.download: Download = self._api.download

    def warning(self) -> str | None:
        return QUOTA_ADVICE if self._api.is_out_of_quota else None

    async def fetch_copy(self, chat: ChatKey, ref: MessageRef, source: str) -> Message | None:
        if self._lookups is None:
            raise ClawError("claw has not reached Feishu yet")
        return await self._lookups.copy(chat, ref, source)

    async def name_of(self, user: str) -> str:
        if self._lookups is None:
            return ""
        if message_id := self._known.message_from(user):
            await self._lookups.learn_name(user, message_id)
        return name if (name := self._lookups.known_name(user)) != user else ""

    async def title_of(self, group: ChatKey) -> str:
        return await self._lookups.title(group.peer) if self._lookups else ""

    async def serve(self, port: Port) -> NoReturn:
        self._known.load(port)
        async with self._api.session.connection("The connection to Feishu failed"):
            bot = await self._identify_or_recall(port)
            if self._lookups is None or self._lookups.bot != bot:
                self._lookups = Lookups(self._api, bot, self._known.is_ours)
            async with connect(self._api) as connection:
                with ungrouped(ClawError):
                    async with trio.open_nursery() as nursery:
                        receiver = Receiver(self._api, self._lookups, port, self._known, nursery)
                        nursery.start_soon(connection.keep_pinging)
                        port.connected()
                        await connection.read(receiver.take)

    async def _identify_or_recall(self, port: Port) -> Bot:
        """The socket works without quota, so messages such as `/stop` need not wait for next month."""
        note = f"bot:{self._channel.app_id}"
        try:
            bot = await _identify(self._api, self._channel)
        except LinkDown:
            if self._api.is_out_of_quota and (known := port.recall(note)):
                return msgspec.json.decode(known, type=Bot)
            raise
        port.remember(note, msgspec.json.encode(bot).decode())
        return bot


class _BotInfo(Struct):
    """Feishu's answer about the app's bot. It is empty if the app has none."""

    open_id: str = ""
    app_name: str = ""


async def verify(channel: Channel) -> str:
    """Check the app's credentials, and return the bot's name. Raises `ClawError`."""
    try:
        return (await _identify(Api(channel), channel)).name
    except LinkStopped as error:
        raise BadCredentials(str(error)) from None
    except _NoBot as error:
        raise BotUnfit(Phrase(str(error), error.chinese)) from None


async def _identify(api: Api, channel: Channel) -> Bot:
    """Learn who the bot is. Raises `LinkDown` or `LinkStopped`.

    This comes before the socket, whose endpoint reports bad credentials as a temporary fault.
    """
    try:
        info = await api.call("GET", "/bot/v3/info", reply=_BotInfo, under="bot")
    except NetError as error:
        raise LinkDown(f"Feishu could not be reached: {error}. Check the network and apiUrl.") from None
    except ApiError as error:
        if error.code in BAD_CREDENTIALS:
            raise LinkStopped(
                f"Feishu rejected the app's credentials (code {error.code}). {_CHECK_CREDENTIALS}",
                chinese=_BAD_CREDENTIALS_ZH,
            ) from None
        if error.code == OUT_OF_QUOTA:
            raise LinkDown(QUOTA_ADVICE) from None
        if error.is_outage or error.retry_after:
            raise LinkDown(f"{error}. Try again later.") from None
        if not error.code:
            raise LinkDown(f"{error}. Check apiUrl.") from None
        if isinstance(error, NoToken):
            raise LinkDown(f"{error}. {_CHECK_CREDENTIALS}") from None
        raise _NoBot(error) from None
    if not info.open_id:
        raise _NoBot("The app has no bot")
    return Bot(channel.account, channel.app_id, info.open_id, info.app_name or channel.app_id)

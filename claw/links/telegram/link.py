"""One Telegram bot as a `Link`, and the checks of its token and its privacy mode."""

from collections import deque
from collections.abc import Sequence
from functools import partial
from http import HTTPStatus
from typing import NoReturn

import trio

from claw.config.channels import Channel
from claw.core.errors import ungrouped
from claw.core.files import Download
from claw.core.inbound import Message
from claw.core.keys import ChatKey, MessageRef
from claw.core.link import LinkDown, LinkStopped, Port
from claw.links.description import BOT_NAME_NOTE, BotUnfit
from claw.links.session import explaining_errors
from claw.links.telegram import render
from claw.links.telegram.api import Api, ApiError
from claw.links.telegram.copies import fetch_copy
from claw.links.telegram.drafts import DraftingSender
from claw.links.telegram.events import UpdateReader
from claw.links.telegram.history import History
from claw.links.telegram.kind import TELEGRAM
from claw.links.telegram.menu import Menu
from claw.links.telegram.polling import Poller, Timing
from claw.links.telegram.sending import TelegramMessages
from claw.links.telegram.wire import Chat, Member, User, Webhook
from claw.net.errors import NetError
from claw.texts import Phrase

MAX_CONFLICTS = 5  # this many within the window come from another program, not from a last poll of ours
CONFLICT_WINDOW = 600.0  # seconds

BAD_TOKEN = (
    "Telegram rejected the bot's token. Get the current one from @BotFather, "
    "and enter it in the web page's Settings, or with `claw channel add telegram`."
)
_BAD_TOKEN_ZH = (
    "Telegram 不接受这个机器人的令牌。请从 @BotFather 获取当前的令牌，在“设置”的聊天账号里重新填写。"
)
WEBHOOK = (
    "This bot has a webhook, so another program gets its messages. Give claw a bot of its own, "
    "or remove the webhook with the Bot API's deleteWebhook."
)
_WEBHOOK_ZH = (
    "这个机器人设置了 webhook，消息会发给别的程序。请为 claw 单独创建一个机器人，"
    "或用 Bot API 的 deleteWebhook 删除 webhook。"
)
ANOTHER_POLLER = (
    "Another program is taking this bot's messages. Stop it or give claw a bot of its own, then restart claw."
)
_ANOTHER_POLLER_ZH = (
    "另一个程序正在接收这个机器人的消息。请停止它，或为 claw 单独创建一个机器人，然后重启 claw。"
)
PRIVACY_MODE = (
    '/listen is on in "{group}", but privacy mode keeps ordinary messages there from the bot. '
    "Send /setprivacy to @BotFather and choose Disable, then remove the bot from the group and add it again. "
    "Or make the bot an admin of the group."
)


class TelegramLink:
    """The link to one bot: it receives by long polling, and sends through the shared sender."""

    def __init__(self, channel: Channel, *, timing: Timing | None = None) -> None:
        self.abilities = TELEGRAM.abilities_of(channel)
        self._account = channel.account
        self._timing = timing or Timing()
        self._api = Api(channel, self._timing.call)
        self._conflicts: deque[float] = deque(maxlen=MAX_CONFLICTS)
        self._history = History()  # it outlives a connection, as the messages that wait do
        self._menu = Menu(self._account, self._api)
        self.split = render.split
        self.send = DraftingSender(TelegramMessages(self._api)).send
        self.download: Download = self._api.download

    def warning(self) -> None:
        """Whatever troubles a whole Telegram bot also ends its connection."""

    async def serve(self, port: Port) -> NoReturn:
        try:
            async with self._api.session.connection("Cannot reach Telegram"):
                bot = await self._api.call_patiently("getMe", {}, User)
                if port.recall(BOT_NAME_NOTE) != f"@{bot.username}":
                    port.remember(BOT_NAME_NOTE, f"@{bot.username}")
                reader = UpdateReader(self._account, bot, self._history, port.allows)
                with ungrouped(ApiError, NetError):
                    poller = Poller(self._api, reader, port, self._timing)
                    await poller.serve(partial(self._menu.register, port, bot.id))
        except ApiError as error:
            raise self._explain(error) from None

    async def fetch_copy(self, chat: ChatKey, ref: MessageRef, source: str) -> Message | None:
        return await fetch_copy(self._api, chat, ref, source)

    def _explain(self, error: ApiError) -> LinkDown | LinkStopped:
        """What an error that ended the connection means: try again, or stop for good."""
        if error.is_bad_token:
            return LinkStopped(BAD_TOKEN, chinese=_BAD_TOKEN_ZH)
        if error.code != HTTPStatus.CONFLICT:
            return LinkDown(f"{error}.")
        if error.says("webhook"):
            return LinkStopped(f"{WEBHOOK} Then restart claw.", chinese=f"{_WEBHOOK_ZH}然后重启 claw。")
        self._conflicts.append(now := trio.current_time())
        if len(self._conflicts) == MAX_CONFLICTS and now - self._conflicts[0] < CONFLICT_WINDOW:
            return LinkStopped(ANOTHER_POLLER, chinese=_ANOTHER_POLLER_ZH)
        return LinkDown(
            "Another program may be taking this bot's messages.",
            chinese="可能有另一个程序在接收这个机器人的消息。",
        )


async def verify(channel: Channel) -> str:
    """Check the token, without disturbing a claw that is polling with it. Raises `ClawError`.

    Returns the bot's name, as people mention it.
    """
    api = Api(channel)
    with explaining_errors("Telegram", BAD_TOKEN):
        bot = await api.call("getMe", {}, User)
        webhook = await api.call("getWebhookInfo", {}, Webhook)
    if webhook.url:
        raise BotUnfit(Phrase(WEBHOOK, _WEBHOOK_ZH))
    return f"@{bot.username}"


async def check_privacy_mode(channel: Channel, groups: Sequence[str]) -> list[str]:
    """A warning for each of these groups where the bot gets only what names it. Raises `ClawError`."""
    api = Api(channel)
    with explaining_errors("Telegram", BAD_TOKEN):
        bot = await api.call("getMe", {}, User)
        if bot.can_read_all_group_messages:
            return []
        hidden = [await _group_if_plain_member(api, bot, int(group)) for group in groups]
    return [PRIVACY_MODE.format(group=group.name()) for group in hidden if group]


async def _group_if_plain_member(api: Api, bot: User, group: int) -> Chat | None:
    """None if the bot is an admin there, and so sees everything, or if it is no longer in the group."""
    try:
        member = await api.call("getChatMember", {"chat_id": group, "user_id": bot.id}, Member)
        if member.status in ("member", "restricted"):
            return await api.call("getChat", {"chat_id": group}, Chat)
    except ApiError as error:
        if error.is_temporary:
            raise
    return None

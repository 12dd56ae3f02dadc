"""One Slack app as a `Link`."""

from contextlib import suppress
from typing import NoReturn

import trio

from claw.config.channels import Channel
from claw.core.errors import ClawError, ungrouped
from claw.core.files import Download
from claw.core.inbound import Message
from claw.core.keys import ChatKey, MessageRef
from claw.core.link import LinkDown, LinkStopped, Port
from claw.links.inbox import Inbox
from claw.links.names import KnownNames
from claw.links.sender import Sender, ignoring_final_errors
from claw.links.slack import sending
from claw.links.slack.api import BAD_TOKEN, Api, ApiError
from claw.links.slack.connection import serve_socket
from claw.links.slack.events import Bot
from claw.links.slack.kind import SLACK
from claw.links.slack.receiving import Receiver
from claw.links.slack.wire import Post, Press, named

MAX_LISTED = 100  # of the bot's chats
_SHARED = "When claw connected, the Slack app had other connections. They take some of its messages."


class SlackLink:
    """The link to one app: it receives over Socket Mode, and sends through the shared sender."""

    def __init__(self, channel: Channel) -> None:
        self.abilities = SLACK.abilities_of(channel)
        self._account = channel.account
        self._api = Api(channel)
        self._names = KnownNames(self._look_up_user)
        self._receiver: Receiver | None = None
        self._is_shared = False
        self.split = sending.split
        self.send = Sender(sending.SlackMessages(self._api)).send
        self.download: Download = self._api.download
        self.name_of = self._names.name_of

    def warning(self) -> str | None:
        return _SHARED if self._is_shared else None

    async def title_of(self, group: ChatKey) -> str:
        with suppress(ClawError):
            return named((await self._api.call("conversations.info", channel=group.peer)).channel).name
        return ""

    async def fetch_copy(self, chat: ChatKey, ref: MessageRef, source: str) -> Message | None:
        if self._receiver is None:
            raise ClawError("claw has not reached Slack yet")
        return await self._receiver.copy(ref.id, source)

    async def serve(self, port: Port) -> NoReturn:
        async def greeted(other_sockets: int) -> None:
            self._is_shared = other_sockets > 0
            await self._watch_new_chats(inbox, port)
            port.connected()
            nursery.start_soon(inbox.catch_up)

        try:
            async with self._api.session.connection("The connection to Slack failed"):
                me = await self._api.call_patiently("auth.test")
                bot = Bot(self._account, me.user_id, me.bot_id)
                self._receiver = Receiver(self._api, bot, port, self._names)
                with ungrouped(ClawError):
                    async with trio.open_nursery() as nursery:
                        inbox = Inbox(self._account, self._receiver, port, nursery)
                        await serve_socket(self._api, inbox, greeted, nursery)
                        await trio.sleep_forever()
        except ApiError as error:
            if error.is_bad_token:
                raise LinkStopped(BAD_TOKEN.english, chinese=BAD_TOKEN.chinese) from None
            raise LinkDown(f"{error}.") from None

    async def _watch_new_chats(self, inbox: Inbox[Post | Press], port: Port) -> None:
        """A chat may have had its first message for us since we last looked, and so have no cursor."""
        now = str(int(self._api.session.now() * 10**6))
        with ignoring_final_errors():  # such as a missing scope
            types = "im,mpim,public_channel,private_channel"
            found = await self._api.call_patiently("users.conversations", types=types, limit=MAX_LISTED)
            last_look = port.recall("last_look")
            for chat in found.channels:
                if last_look and (not chat.user or port.allows(chat.user)):
                    inbox.watch(chat.id, int(last_look), is_behind=True)
        port.remember("last_look", now)

    async def _look_up_user(self, user: str) -> str:
        found = named((await self._api.call("users.info", user=user)).user)
        return found.real_name or found.name

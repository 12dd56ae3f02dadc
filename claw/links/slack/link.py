"""One Slack app as a `Link`."""

from typing import NoReturn

from claw.config.channels import Channel
from claw.core.errors import ClawError
from claw.core.files import Download
from claw.core.inbound import Message
from claw.core.keys import ChatKey, MessageRef
from claw.core.link import Port
from claw.links.inbox import Inbox
from claw.links.names import KnownNames
from claw.links.sender import Sender, ignoring_final_errors
from claw.links.session import keep_checking_token
from claw.links.slack import render
from claw.links.slack.api import Api
from claw.links.slack.connection import serve_socket
from claw.links.slack.events import Bot
from claw.links.slack.kind import SLACK
from claw.links.slack.receiving import Receiver
from claw.links.slack.sending import SlackMessages
from claw.links.slack.wire import named
from claw.texts.slack import BAD_TOKEN, OTHER_CONNECTIONS

_CHAT_TYPES = "im,mpim,public_channel,private_channel"


class SlackLink:
    """The link to one app: it receives over Socket Mode, and sends through the shared sender."""

    def __init__(self, channel: Channel) -> None:
        self.abilities = SLACK.abilities_of(channel)
        self._account = channel.account
        self._api = Api(channel)
        self._names = KnownNames(self._look_up_name)
        self._receiver: Receiver | None = None
        self._is_shared = False
        self.split = render.split
        self._messages = SlackMessages(self._api)
        self.send = Sender(self._messages).send
        self.download: Download = self._api.download
        self.name_of = self._names.name_of
        self.title_of = self._names.title_of

    def warning(self) -> str | None:
        return OTHER_CONNECTIONS.english if self._is_shared else None

    async def fetch_copy(self, chat: ChatKey, ref: MessageRef, source: str) -> Message | None:
        if self._receiver is None:
            raise ClawError("claw has not reached Slack yet")
        return await self._receiver.copy(ref.id, source)

    async def serve(self, port: Port) -> NoReturn:
        async def greeted(is_shared: bool) -> None:
            self._is_shared = is_shared
            await inbox.close_gap(self._list_chats(port), self._api.session.now)
            port.connected()

        self._messages.unconfirmed.keep_in(port)
        async with self._api.session.serving("The connection to Slack failed", BAD_TOKEN) as nursery:
            me = await self._api.call_patiently("auth.test")
            self._receiver = Receiver(self._api, Bot(self._account, me.user_id, me.bot_id), port, self._names)
            inbox = Inbox(self._account, self._receiver, port, nursery)
            nursery.start_soon(serve_socket, self._api, inbox, greeted, nursery)
            await keep_checking_token(lambda: self._api.call("auth.test"))

    async def _list_chats(self, port: Port) -> list[str]:
        """Those that are worth a catch-up, the private ones first."""
        with ignoring_final_errors():  # such as a missing scope
            pages = self._api.pages("users.conversations", types=_CHAT_TYPES, exclude_archived="true")
            chats = sorted([chat async for page in pages for chat in page.channels], key=lambda c: not c.user)
            return [c.id for c in chats if not c.user or port.allows(c.user) or port.awaits_pairing()]
        return []

    async def _look_up_name(self, one: str) -> str:
        if one.startswith(("C", "G")):
            return named((await self._api.call("conversations.info", channel=one)).channel).name
        user = named((await self._api.call("users.info", user=one)).user)
        return user.real_name or user.name

"""One DingTalk robot as a `Link`."""

from contextlib import suppress
from typing import NoReturn

import trio
from msgspec.structs import replace

from claw.config.channels import Channel
from claw.core.errors import ClawError
from claw.core.inbound import Inbound
from claw.core.keys import ChatKey
from claw.core.link import Port
from claw.core.outbound import Outbound, Receipt, Text
from claw.core.recent import Recent
from claw.links.arrivals import Acknowledge, Arrivals
from claw.links.background import BackgroundCalls
from claw.links.dingtalk import render
from claw.links.dingtalk.api import DOMAINS, Api
from claw.links.dingtalk.connection import serve_socket
from claw.links.dingtalk.events import MAX_ID, is_outsider, read_event, seconds_at
from claw.links.dingtalk.kind import DINGTALK
from claw.links.dingtalk.sending import DingTalkMessages
from claw.links.presses import Presses
from claw.links.reply_tokens import ReplyToken
from claw.links.rest import Json, field
from claw.links.scanning import is_trusted
from claw.links.sender import Sender
from claw.texts import dingtalk as say

USUAL_WINDOW = 90 * 60.0  # seconds that a webhook lasts, where its message does not say
_ROBOT_NOTE = "robot"  # the app, which a new scan can replace, and its robot's code
_OUT_OF_MESSAGES = "20001"
_MARK = {"emotionId": "2659900", "emotionName": "👀", "text": "👀", "backgroundId": "im_bg_1"}


class DingTalkLink:
    """The link to one robot: it receives in Stream mode, and sends through the shared sender."""

    _port: Port

    def __init__(self, channel: Channel) -> None:
        self.abilities = DINGTALK.abilities_of(channel)
        self._channel = channel
        self._api = Api(channel)
        self._arrivals = Arrivals()
        self._messages = DingTalkMessages(self._api)
        self._sender = Sender(self._messages)
        self._conversations = Recent[ChatKey, str]()  # DingTalk's own id of each chat, which a mark needs
        self._presses = Presses()
        self._withheld = Recent[ChatKey, None]()  # the chats whose latest message came without its words
        self.split = render.split
        self.download = self._api.download

    def warning(self) -> str | None:
        if self._withheld:
            return say.OUT_OF_MESSAGES.english
        if obstacle := self._api.obstacle:
            return (say.OUT_OF_CALLS if obstacle.is_out_of_quota else say.CANNOT_SEND).english
        return say.CANNOT_PREVIEW.english if self._messages.cards.lacks_permission else None

    def reply_window(self, chat: ChatKey) -> float | None:
        """Only a chat that the robot API cannot reach has one. After it, the API gets one more try."""
        if webhook := self._messages.live_webhook(chat):
            return webhook.ends_at - webhook.given_at if is_outsider(chat) or self._api.obstacle else None
        return USUAL_WINDOW if is_outsider(chat) else None

    async def serve(self, port: Port) -> NoReturn:
        self._port = port
        app, _, robot = (port.recall(_ROBOT_NOTE) or "").partition(" ")
        self._messages.webhooks.keep_in(port, is_new_bot=app != self._channel.app_id)
        self._note_robot(robot if app == self._channel.app_id else self._channel.app_id)
        trouble = "The connection to DingTalk failed"
        async with self._api.session.serving(trouble, say.BAD_CREDENTIALS) as nursery:
            self._arrivals.resume(port, nursery)
            self._messages.cards.resume(port, BackgroundCalls(self._channel.account, nursery))
            nursery.start_soon(serve_socket, self._api, self._take, port.connected, nursery)
            await trio.sleep_forever()

    def _take(self, data: Json, acknowledge: Acknowledge) -> bool:
        if not (event := read_event(data, self._channel.account, self._api.session.now())):
            return False

        async def complete(_port: Port) -> Inbound:
            self._note_details(event, data)
            return self._messages.quotes.completed(event, data)

        async def recorded() -> None:
            self._note_ways_to_reply(event, data)  # again, since the message may have paired its sender
            await acknowledge()

        self._note_ways_to_reply(event, data)
        self._arrivals.take(event, complete, recorded)
        return True

    def _note_ways_to_reply(self, event: Inbound, data: Json) -> None:
        url, given_at = field(data, "sessionWebhook", kind=str), event.ref.sent_at
        if is_trusted(url, self._channel, DOMAINS):
            ends_at = seconds_at(data, "sessionWebhookExpiredTime") or given_at + USUAL_WINDOW
            webhook, is_allowed = ReplyToken(url, given_at, ends_at), self._port.allows(event.ref.sender)
            self._messages.webhooks.note(event.chat.peer, webhook, is_allowed=is_allowed)
        if (robot := field(data, "robotCode", kind=str)[:MAX_ID]) and robot != self._api.robot_code:
            self._note_robot(robot)

    def _note_robot(self, code: str) -> None:
        self._api.robot_code = code
        self._port.remember(_ROBOT_NOTE, f"{self._channel.app_id} {code}")

    def _note_details(self, event: Inbound, data: Json) -> None:
        """What the replies to an allowed user's message will need."""
        self._conversations[event.chat] = field(data, "conversationId", kind=str)[:MAX_ID]
        self._presses.note(event)
        if str(data.get("errorCode")) == _OUT_OF_MESSAGES:
            self._withheld[event.chat] = None
        else:
            self._withheld.clear()

    async def send(self, chat: ChatKey, item: Outbound) -> None:
        if isinstance(item, Receipt):
            await self._mark(chat, item)
        elif isinstance(item, Text) and chat in self._withheld:  # the chat's language is not known here
            item = replace(item, markdown="\n\n".join([item.markdown, *say.OUT_OF_MESSAGES]))
        await self._sender.send(chat, self._presses.to_send(chat, item))

    async def _mark(self, chat: ChatKey, receipt: Receipt) -> None:
        """There is no typing indicator. The call also tells early whether the robot API works."""
        if conversation := self._conversations.get(chat):
            message = {"openMsgId": receipt.ref.id, "openConversationId": conversation}
            mark = {"emotionType": 2, "emotionName": _MARK["emotionName"], "textEmotion": _MARK}
            with suppress(ClawError):
                await self._api.call_robot("emotion/reply", **message, **mark)

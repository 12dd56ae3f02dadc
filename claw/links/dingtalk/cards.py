"""Previews, on DingTalk's stock AI card: the only message that can change without a template of one's own.

Such a card shows that it is being written until it is finished. So each is noted before it is made, and
whatever a crash or a lost connection leaves open is finished by the next connection.
"""

import uuid
from functools import partial
from http import HTTPStatus

from claw.core.keys import ChatKey
from claw.core.link import Port
from claw.links.background import BackgroundCalls
from claw.links.dingtalk.api import Api, ApiError
from claw.links.notes import NotedTable
from claw.links.rest import Json, field
from claw.net.errors import NetError

TEMPLATE = "02fcf2f4-5e02-4a85-b672-46d1f715543e.schema"
MAX_OPEN = 64
_WRITING, _FINISHED = "2", "3"
_LAYOUT = {"sys_full_json_obj": '{"order": ["msgContent"]}', "config": '{"autoLayout": true}'}


class Cards:
    """One account's previews, each known by an id of our own."""

    _open: NotedTable[tuple[str, str]]  # each card's key for a recall, and its group if it is in one

    def __init__(self, api: Api) -> None:
        self.lacks_permission = False  # then no card is tried until the next connection
        self._api = api
        self._in_use: set[str] = set()  # those that the sender knows, and will close

    def resume(self, port: Port, background: BackgroundCalls) -> None:
        """Each connection calls this first."""
        self._open = NotedTable(port, "cards", tuple[str, str], MAX_OPEN)
        self._in_use.intersection_update(self._open)
        self.lacks_permission = False
        for card in self._open.keys() - self._in_use:
            background.start(card, partial(self.close, card))

    async def open(self, chat: ChatKey, markdown: str) -> str:
        card, group = uuid.uuid4().hex, "" if chat.kind == "private" else chat.peer
        self._open.put(card, ("", group))
        request = {"cardTemplateId": TEMPLATE, "callbackType": "STREAM", **self._space(chat)}
        try:
            reply = await self._call("POST", "instances/createAndDeliver", card, _data(markdown) | request)
        except (ApiError, NetError) as error:
            if isinstance(error, ApiError) and error.status < HTTPStatus.INTERNAL_SERVER_ERROR:
                self._open.discard(card)
                raise
            reply = {}  # it may be there all the same, so it must be closed like any other
        for delivery in field(reply, "result", "deliverResults", kind=list):
            self._open.put(card, (field(delivery, "carrierId", kind=str), group))
        self._in_use.add(card)
        return card

    async def write(self, card: str, markdown: str) -> None:
        update = {"guid": uuid.uuid4().hex, "key": "msgContent", "content": markdown, "isFull": True}
        await self._call("PUT", "streaming", card, update)

    async def close(self, card: str) -> None:
        """Finish a card, so that it is at rest even if it cannot be recalled, and then recall it."""
        self._in_use.discard(card)
        key, group = self._open.get(card, ("", ""))
        try:
            await self._call("PUT", "instances", card, _data("⬇️", _FINISHED))
            if key:
                path = "groupMessages/recall" if group else "otoMessages/batchRecall"
                where = {"openConversationId": group} if group else {}
                await self._api.call_robot(path, processQueryKeys=[key], **where)
        except ApiError as error:
            if error.is_temporary or error.is_out_of_quota:
                raise
        self._open.discard(card)

    async def _call(self, method: str, path: str, card: str, body: Json) -> Json:
        try:
            return await self._api.call(method, f"card/{path}", outTrackId=card, **body)
        except ApiError as error:
            self.lacks_permission |= error.lacks_permission
            raise

    def _space(self, chat: ChatKey) -> Json:
        space, prefix = ("IM_ROBOT", "imRobot") if chat.kind == "private" else ("IM_GROUP", "imGroup")
        delivery = {"robotCode": self._api.robot_code} | ({"spaceType": space} if prefix == "imRobot" else {})
        return {
            "openSpaceId": f"dtv1.card//{space}.{chat.peer}",
            "userIdType": 1,
            f"{prefix}OpenSpaceModel": {"supportForward": False},
            f"{prefix}OpenDeliverModel": delivery,
        }


def _data(markdown: str, status: str = _WRITING) -> Json:
    return {"cardData": {"cardParamMap": {"msgContent": markdown, "flowStatus": status, **_LAYOUT}}}

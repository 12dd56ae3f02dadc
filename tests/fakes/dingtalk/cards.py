"""Cards, the only messages that can change. The fake knows the stock templates, and none has a button."""

from dataclasses import dataclass, field

from tests.fakes.dingtalk.markup import show_markdown
from tests.fakes.dingtalk.robot import MAX_BYTES, Robot
from tests.fakes.dingtalk.state import STAFF, Refusal, Sent, require

# A template -> the fields that it shows. The first two are AI cards, which can stream.
TEMPLATES = {
    "382e4302-551d-4880-bf29-a30acfab2e71.schema": ("msgContent", "staticMsgContent"),
    "02fcf2f4-5e02-4a85-b672-46d1f715543e.schema": ("msgContent", "staticMsgContent"),
    "589420e2-c1e2-46ef-a5ed-b8728e654da9.schema": ("markdown",),
}
FINISHED, FAILED = "3", "5"
INVALID = "param.invalid"


@dataclass
class Card:
    """One card, which may not have been delivered yet."""

    template: str
    spaces: dict  # the kinds of chat that it may go to -> their options
    fields: dict = field(default_factory=dict)
    message: Sent | None = None
    guids: set = field(default_factory=set)
    is_final: bool = False  # its stream has ended

    @property
    def can_stream(self):
        return "msgContent" in TEMPLATES[self.template]

    def update(self, fields):
        require(
            all(isinstance(each, str) for each in fields.values()), INVALID, "a card's fields are strings"
        )
        if any(len(each.encode()) > MAX_BYTES for each in fields.values()):  # Policy: the limit is not known
            raise Refusal("param.contentTooLong")
        self.fields |= fields
        if self.message:
            source = "\n\n".join(filter(None, map(self.fields.get, TEMPLATES[self.template])))
            self.message.versions.append(show_markdown(source))
            has_ended = self.is_final or self.fields.get("flowStatus") in (FINISHED, FAILED)
            self.message.is_open = self.can_stream and not has_ended


class Cards(Robot):
    """The card API."""

    def _card_create(
        self,
        cardTemplateId,
        outTrackId,
        cardData,
        callbackType="STREAM",
        userIdType=1,
        imGroupOpenSpaceModel=None,
        imRobotOpenSpaceModel=None,
    ):
        if cardTemplateId not in TEMPLATES:
            raise Refusal("param.templateNotExist")
        if outTrackId in self.cards:
            raise Refusal("param.cardAlreadyExist")
        require(0 < len(outTrackId) <= 100, INVALID, "an outTrackId has 1 to 100 characters")
        require((callbackType, userIdType) == ("STREAM", 1), INVALID, "another kind of callback or user id")
        card = Card(cardTemplateId, {"IM_GROUP": imGroupOpenSpaceModel, "IM_ROBOT": imRobotOpenSpaceModel})
        card.update(cardData["cardParamMap"])
        self.cards[outTrackId] = card
        return {"success": True, "result": outTrackId}

    def _card_deliver(
        self,
        outTrackId,
        openSpaceId,
        userIdType=1,
        imGroupOpenDeliverModel=None,
        imRobotOpenDeliverModel=None,
    ):
        card = self._card(outTrackId)
        space, _, chat = openSpaceId.removeprefix("dtv1.card//").partition(".")
        require(openSpaceId.startswith("dtv1.card//"), INVALID, "a malformed openSpaceId")
        require(card.spaces[space] is not None, INVALID, "the card has no model for this kind of chat")
        if space == "IM_GROUP":
            self._check_robot(imGroupOpenDeliverModel["robotCode"])
        else:
            require(imRobotOpenDeliverModel["spaceType"] == space, INVALID, "another spaceType")
        result = {"spaceType": space, "spaceId": chat}
        if chat not in (self.groups if space == "IM_GROUP" else STAFF):
            return {
                "success": True,
                "result": [result | {"success": False, "errorMsg": "spaceId is illegal"}],
            }
        card.message = self._post(Sent(chat, "card", "card", []))
        card.update({})
        return {"success": True, "result": [result | {"success": True, "carrierId": card.message.key}]}

    def _card_send(self, outTrackId, openSpaceId, **fields):
        delivery = {name: fields.pop(name) for name in list(fields) if name.endswith("DeliverModel")}
        self._card_create(outTrackId=outTrackId, **fields)
        results = self._card_deliver(outTrackId, openSpaceId, **delivery)["result"]
        return {"success": True, "result": {"outTrackId": outTrackId, "deliverResults": results}}

    def _card_update(self, outTrackId, cardData, cardUpdateOptions=None, userIdType=1):
        card = self._card(outTrackId)
        if not (cardUpdateOptions or {}).get("updateCardDataByKey"):
            card.fields = {}
        card.update(cardData["cardParamMap"])
        return {"success": True, "result": True}

    def _card_stream(self, outTrackId, guid, key, content, isFull=False, isFinalize=False, isError=False):
        card = self._card(outTrackId)
        require(card.can_stream and key == "msgContent", INVALID, "this field of this card does not stream")
        require(isFull is True, INVALID, "Markdown must be sent whole each time")
        require(guid and guid not in card.guids, INVALID, "each call needs a new guid")
        if card.is_final:
            raise Refusal("param.stream.finished")  # Policy
        card.guids.add(guid)
        card.is_final = isFinalize or isError
        card.update({key: content})
        return {"success": True, "result": True}

    def _card(self, track_id):
        if track_id not in self.cards:
            raise Refusal("param.cardNotExist")
        return self.cards[track_id]

"""A room's events as claw's own, with the earlier events that they refer to looked up."""

from msgspec.structs import replace

from claw.core.inbound import Deletion, Edit, Inbound, Message
from claw.core.keys import UNQUOTABLE, ChatKey, MessageRef
from claw.core.link import Port
from claw.links.matrix.api import Api
from claw.links.matrix.events import BUTTONS, Bot, Event, field, read_message
from claw.links.matrix.rooms import Rooms
from claw.links.matrix.state import Room
from claw.links.reactions import chosen_command


class Reader:
    """Reads events. It looks nothing up for a stranger. Its methods raise `ApiError` or `NetError`."""

    def __init__(self, api: Api, rooms: Rooms, port: Port) -> None:
        self._api = api
        self._rooms = rooms
        self._port = port

    async def read(self, event: Event, room: Room) -> Inbound | None:
        """`room` is as it was when the event was sent. None if the event is nothing for claw."""
        inbound: Inbound | None = None
        if event.type == "m.room.redaction":
            target = event.text("redacts") or field(event.redacts, kind=str)
            # The server passes on only the redactions of those who have the power to make them.
            ref = replace(event.ref, sender="")
            inbound = Deletion(chat=self._rooms.chat_of(room, event), ref=ref, target=target)
        elif event.type == "m.reaction":
            question = await self._look_up(room, event, event.target("m.annotation"))
            inbound = self._press(event, room, question, event.text("m.relates_to", "key"))
        elif event.target("m.replace"):
            inbound = await self._read_edit(event, room)
        elif event.type in ("m.room.message", "m.sticker"):
            inbound = await self._read_message(event, room)
        return inbound and replace(inbound, age=max(self._api.now() - event.ref.sent_at, 0))

    async def copy(self, chat: ChatKey, ref: MessageRef, room_id: str) -> Message | None:
        """Works as `KeepsCopies.fetch_copy` does."""
        event = await self._api.find_event(room_id, ref.id)
        message = event and await self._read_message(event.as_edited(), await self._rooms.get(room_id))
        return replace(message, chat=chat, ref=ref, addressed=True) if isinstance(message, Message) else None

    async def _read_message(self, event: Event, room: Room) -> Inbound | None:
        quoted = await self._look_up(room, event, event.quoted)
        bot = Bot(self._rooms.bot, room.names.get(self._rooms.bot, ""))
        message = read_message(event, self._rooms.chat_of(room, event), bot, quoted)
        if not isinstance(message, Message):
            return message
        name = room.names.get(event.sender, "")
        press = self._press(event, room, quoted, message.text)
        return press or replace(message, source=room.id, sender_name=name, chat_title=room.title)

    async def _read_edit(self, event: Event, room: Room) -> Edit | None:
        original = await self._look_up(room, event, event.target("m.replace"))
        if original is None or original.sender != event.sender:
            return None
        message = await self._read_message(original.as_edited(event.content), room)
        if not isinstance(message, Message) or message.pressed:
            return None
        return Edit(chat=message.chat, ref=event.ref, message=message)

    def _press(self, event: Event, room: Room, question: Event | None, choice: str) -> Message | None:
        """A question holds its own commands, so they work after a restart, until an edit takes them away."""
        if question is None or question.sender != self._rooms.bot:
            return None
        if not (command := chosen_command(field(question.content, BUTTONS, kind=dict), choice)):
            return None
        chat, ref = self._rooms.chat_of(room, question), replace(event.ref, id=UNQUOTABLE + event.event_id)
        return Message(
            chat=chat, ref=ref, text=command, pressed=True, sender_name=room.names.get(ref.sender, "")
        )

    async def _look_up(self, room: Room, asker: Event, event_id: str) -> Event | None:
        """An earlier event as it reads now. None if it was deleted, or cannot be had."""
        found = event_id and self._port.allows(asker.sender) and await self._api.find_event(room.id, event_id)
        return found.as_edited() if found and found.content else None

"""A room's events as claw's own, with the earlier events that they refer to looked up."""

from msgspec.structs import replace

from claw.core.inbound import Deletion, Edit, Inbound, Message
from claw.core.keys import UNQUOTABLE
from claw.core.link import Port
from claw.links.matrix.api import Api
from claw.links.matrix.events import BUTTONS, Event, read_message
from claw.links.matrix.rooms import Rooms
from claw.links.matrix.state import Room
from claw.links.reactions import chosen_command
from claw.links.rest import field, path
from claw.links.threads import Threads


class Reader:
    """Reads events. It looks nothing up for a stranger. Its methods raise `ApiError` or `NetError`."""

    def __init__(self, api: Api, rooms: Rooms, port: Port) -> None:
        self._api, self._rooms, self._port = api, rooms, port
        self._threads = Threads(port)

    async def read(self, event: Event, room: Room) -> Inbound | None:
        """`room` is as it was when the event was sent. None if the event is nothing for claw."""
        inbound: Inbound | None = None
        if event.type == "m.room.redaction":
            target = field(event.redacts, kind=str)[:255] or event.event_id_at("redacts")
            inbound = Deletion(chat=self._rooms.chat_of(room, event), ref=event.ref, target=target)
        elif event.type == "m.reaction":
            question = await self._look_up(room, event.sender, event.target("m.annotation"))
            inbound = self._press(event, room, question, event.text("m.relates_to", "key"))
        elif event.target("m.replace"):
            original = await self._look_up(room, event.sender, event.target("m.replace"))
            if original and original.sender == event.sender:
                edited = await self._read_message(original.as_edited(event.content), room)
                if isinstance(edited, Message) and not edited.pressed:
                    names_us = edited.addressed and edited.chat.kind == "group"
                    inbound = Edit(chat=edited.chat, ref=event.ref, message=edited, adds_mention=names_us)
        elif event.type in ("m.room.message", "m.sticker"):
            inbound = await self._read_message(event, room)
        return inbound and replace(inbound, age=max(self._api.now() - event.ref.sent_at, 0))

    async def read_again(self, room_id: str, sender: str, event_id: str) -> Inbound | None:
        room = await self._rooms.fetch(room_id)
        event = await self._look_up(room, sender, event_id)
        return await self._read_message(event, room) if event else None

    async def _read_message(self, event: Event, room: Room) -> Inbound | None:
        quoted, bot = await self._look_up(room, event.sender, event.quoted()), self._rooms.bot
        message = read_message(event, self._rooms.chat_of(room, event), quoted, bot, room.names.get(bot, ""))
        if not isinstance(message, Message):
            return message
        if message.chat.kind == "group" and (root := message.chat.topic):
            if message.addressed and quoted and quoted.event_id == root:
                self._threads.join(room.id, root, {event.sender, quoted.sender} - {bot})
            if not message.from_bot:
                self._threads.note_speaker(room.id, root, event.sender)
            if self._threads.partner(room.id, root) == event.sender and not message.for_others:
                message = replace(message, addressed=True)
        name = room.names.get(event.sender, "")
        press = self._press(event, room, quoted, message.text)
        return press or replace(message, source=room.id, sender_name=name, chat_title=room.title)

    def _press(self, event: Event, room: Room, question: Event | None, choice: str) -> Message | None:
        """A question holds its own commands, so they work after a restart, until an edit takes them away."""
        if question is None or question.sender != self._rooms.bot:
            return None
        command = chosen_command(field(question.content, BUTTONS, kind=dict), choice)
        chat, ref = self._rooms.chat_of(room, question), replace(event.ref, id=UNQUOTABLE + event.event_id)
        name = room.names.get(event.sender, "")
        return Message(chat=chat, ref=ref, text=command, pressed=True, sender_name=name) if command else None

    async def _look_up(self, room: Room, asker: str, event_id: str) -> Event | None:
        """An earlier event as it reads now. None if it was deleted, or cannot be had."""
        if not (event_id and self._port.allows(asker)):
            return None
        found = await self._api.find(path("rooms", room.id, "event", event_id), Event)
        return found.as_edited() if found and found.content else None

"""Passing the gateway's events to the shared inbox, and finding the channels that have unread messages."""

from heapq import nlargest

import msgspec
import trio

from claw.config.channels import Channel
from claw.core.link import Port
from claw.links.discord import wire
from claw.links.discord.api import Api
from claw.links.discord.events import deletion_of
from claw.links.discord.reader import Item, Reader
from claw.links.gateway import Gateway, read_event
from claw.links.inbox import Entry, Inbox
from claw.links.notes import NotedTable
from claw.links.sender import ignoring_final_errors

# Where nobody had talked to the bot, a catch-up reads so many seconds back, in so many places of each server.
LOOK_BACK, MAX_NEW_PLACES = 86_400, 50


class Receiver:
    """The receiving side of one connection."""

    def __init__(
        self, channel: Channel, api: Api, gateway: Gateway, reader: Reader, port: Port, nursery: trio.Nursery
    ) -> None:
        self._channel = channel
        self._api = api
        self._gateway = gateway
        self._port = port
        self._nursery = nursery
        self._inbox = Inbox[Item](channel.account, reader, port, nursery)

    async def watch_private_chats(self) -> None:
        """Give each user in the config a cursor before any event can. Discord lists no such chats."""
        chats = NotedTable(self._port, "private_chats", str, MAX_NEW_PLACES)
        heard_until = self._gateway.session.heard_until  # 0 at the very first connection
        for user in list(filter(str.isdecimal, self._channel.allow_from))[:MAX_NEW_PLACES]:
            with ignoring_final_errors():
                known = chats.get(user) if heard_until else None
                chat = wire.Place(known) if known else await self._api.open_private_chat(user)
                after = self._id_since(heard_until) if heard_until else int(chat.last_message_id or 0)
                self._inbox.watch(chat.id, after, is_behind=True)
                if not known:
                    chats.put(user, chat.id)

    def take(self, name: str, data: msgspec.Raw) -> None:
        if name in ("READY", "RESUMED"):
            self._nursery.start_soon(self._inbox.catch_up)
        match event := read_event(data, wire.EVENTS.get(name)):
            case wire.Server():  # each describes itself after a log-in, with every channel's latest message
                after = self._id_since(self._gateway.session.gap_began)
                latest = {each.id: int(each.last_message_id or 0) for each in event.channels + event.threads}
                newest = nlargest(MAX_NEW_PLACES, latest, key=latest.__getitem__)
                self._inbox.search((place for place in newest if latest[place] > after), after)
            case wire.Press() if "custom_id" in event.data:
                self._nursery.start_soon(self._api.answer_press, event)
                self._inbox.take(Entry(event.channel_id, event), self._gateway.hold())
            case wire.Edited():
                self._inbox.take(Entry(event.channel_id, event), self._gateway.hold())
            case wire.Post():
                entry = Entry[Item](event.channel_id, event, int(event.id))
                self._inbox.take(entry, self._gateway.hold(wire.time_of(event.id)))
            case wire.Deleted():
                for target in event.ids or (event.id,):
                    deletion = deletion_of(self._channel.account, target, self._api.session.now())
                    self._inbox.take(Entry(event.channel_id, deletion), self._gateway.hold())

    def _id_since(self, time: float) -> int:
        return wire.id_at(max(time, self._api.session.now() - LOOK_BACK))

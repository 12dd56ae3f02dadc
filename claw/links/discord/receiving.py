"""Passing the gateway's events to the shared inbox, and finding the channels that have unread messages."""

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
        self._missed_after = 0  # a message's id

    def take(self, name: str, data: msgspec.Raw) -> None:
        if not self._missed_after:  # the first event: the log-in or the resume has worked
            since = max(self._gateway.session.heard_until, self._api.session.now() - LOOK_BACK)
            self._missed_after = wire.id_at(since)
            self._port.connected()
            self._nursery.start_soon(self._find_private_chats if name == "READY" else self._inbox.catch_up)
        match event := read_event(data, wire.EVENTS.get(name)):
            case wire.Server():
                self._catch_up([*event.channels, *event.threads])
            case wire.Press() if "custom_id" in event.data:
                self._nursery.start_soon(self._api.answer_press, event)
                self._inbox.take(Entry(event.channel_id, event), self._gateway.hold())
            case wire.Edited():
                self._inbox.take(Entry(event.channel_id, event), self._gateway.hold())
            case wire.Post():
                entry = Entry[Item](event.channel_id, event, int(event.id))
                self._inbox.take(entry, self._gateway.hold(wire.time_of(event.id)))
            case wire.Deleted():
                done = self._gateway.hold()
                *first, last = event.ids or [event.id]
                for each in *first, last:
                    deletion = deletion_of(self._channel.account, each, self._api.session.now())
                    self._inbox.take(Entry(event.channel_id, deletion), done if each == last else None)

    async def _find_private_chats(self) -> None:
        """Discord lists none. Whoever has paired has a cursor already, but a user in the config may not."""
        self._catch_up([])
        for user in list(filter(str.isdecimal, self._channel.allow_from))[:MAX_NEW_PLACES]:
            with ignoring_final_errors():
                self._catch_up([await self._api.open_private_chat(user)])

    def _catch_up(self, places: list[wire.Place]) -> None:
        """Read the channels that have a cursor, and those of these that were written in meanwhile."""
        for message, place in sorted((int(p.last_message_id or 0), p.id) for p in places)[-MAX_NEW_PLACES:]:
            if message > self._missed_after:
                self._inbox.watch(place, self._missed_after, is_behind=True)
        self._nursery.start_soon(self._inbox.catch_up)

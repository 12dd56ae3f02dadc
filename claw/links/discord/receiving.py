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
        self._missed_after = 0  # a message's id, from the first event on

    async def watch_private_chats(self) -> None:
        """Give each user in the config a cursor, once, before any event can. Discord lists no such chats."""
        watched = NotedTable(self._port, "private.chats", bool, MAX_NEW_PLACES)
        for user in list(filter(str.isdecimal, self._channel.allow_from))[:MAX_NEW_PLACES]:
            if user not in watched:
                with ignoring_final_errors():
                    chat = await self._api.open_private_chat(user)
                    is_first_connection = not self._gateway.session.heard_until
                    after = int(chat.last_message_id or 0) if is_first_connection else self._last_heard()
                    self._inbox.watch(chat.id, after, is_behind=True)
                watched.put(user, True)

    def take(self, name: str, data: msgspec.Raw) -> None:
        if not self._missed_after:  # the first event: the log-in or the resume has worked
            self._missed_after = self._last_heard()
            self._port.connected()
            self._nursery.start_soon(self._inbox.catch_up)
        match event := read_event(data, wire.EVENTS.get(name)):
            case wire.Server():
                self._catch_up_in([*event.channels, *event.threads])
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

    def _last_heard(self) -> int:
        return wire.id_at(max(self._gateway.session.heard_until, self._api.session.now() - LOOK_BACK))

    def _catch_up_in(self, places: list[wire.Place]) -> None:
        for message, place in sorted((int(p.last_message_id or 0), p.id) for p in places)[-MAX_NEW_PLACES:]:
            if message > self._missed_after:
                self._inbox.watch(place, self._missed_after, is_behind=True)
        self._nursery.start_soon(self._inbox.catch_up)

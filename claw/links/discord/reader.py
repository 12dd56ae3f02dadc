"""Discord's side of the inbox: a channel's history, and the lookups that reading a message takes."""

import re
from http import HTTPStatus

from msgspec import Raw
from msgspec.structs import replace

from claw.core.inbound import Deletion, Edit, Inbound, Message, Unsupported
from claw.core.keys import ChatKey, MessageRef
from claw.core.link import Port
from claw.core.recent import Recent
from claw.links.commands import with_slash
from claw.links.discord import wire
from claw.links.discord.api import Api, ApiError, download_file
from claw.links.discord.events import chat_of, quote_of, read_post, read_press
from claw.links.gateway import Gateway, read_event
from claw.links.inbox import Entry
from claw.links.notes import NotedTable
from claw.links.pastes import with_paste
from claw.links.sender import ignoring_final_errors
from claw.links.threads import MAX_THREADS, command_name

MAX_THREAD_NAME = 50  # characters
_WRITTEN = (0, 19)  # a message and a reply; the other types are Discord's own notices
_THREAD_EXISTS = 160004
_NEW_THREAD = re.compile(r"/thread(?:\s+|\Z)", re.IGNORECASE)

Item = wire.Post | wire.Press | Deletion


class Reader:
    """Reads for one bot. A stranger's message is worth no lookup."""

    def __init__(self, account: str, api: Api, gateway: Gateway, port: Port) -> None:
        self._account = account
        self._gateway = gateway
        self._api = api
        self._port = port
        self._places = Recent[str, wire.Place]()
        self._roles = Recent[str, str]()  # the bot's own, by server
        self._edited_at = Recent[str, str]()  # of each edited message, as it was last read
        self._begun = NotedTable(port, "threads", bool, MAX_THREADS)  # those that have had a task

    @property
    def _bot(self) -> str:
        return self._gateway.session.bot

    async def history(self, channel: str, after: int) -> list[Entry[Item]]:
        page = await self._api.call("GET", f"/channels/{channel}/messages?after={after}&limit=100", list[Raw])
        posts = [post for each in page if (post := read_event(each, wire.Post))]
        server = (await self._look_up(channel)).guild_id if posts else ""
        entries = (Entry[Item](channel, replace(post, guild_id=server), int(post.id)) for post in posts)
        return sorted(entries, key=lambda entry: entry.position)

    async def read(self, item: Item) -> Inbound | None:
        if isinstance(item, Deletion):
            return item
        user, now = item.author.id, self._api.session.now()
        if isinstance(item, wire.Press):
            return read_press(item, chat_of(self._account, await self._place_of(item), user), now)
        if item.type not in _WRITTEN or user in ("", self._bot):
            return None
        # A link's preview, a pin or a new thread comes as an update too, and leaves this time as it was.
        if (edited_at := item.edited_timestamp or "") > self._edited_at.get(item.id, ""):
            self._edited_at[item.id] = edited_at
        elif isinstance(item, wire.Edited):
            return None
        event = await self._read_post(item)
        if isinstance(event, Message) and _NEW_THREAD.match(event.text):
            event = _without_thread_command(replace(event, chat=await self._open_thread(item, event)))
        if not (isinstance(item, wire.Edited) and isinstance(event, Message)):
            return event  # an edit that is `Unsupported` has the id of its message, and so is a repeat
        ref = MessageRef(f"{item.id}-edit-{edited_at}", user, now)
        return Edit(chat=event.chat, ref=ref, from_bot=event.from_bot, message=event)

    async def fetch_copy(self, chat: ChatKey, ref: MessageRef, source: str) -> Message | None:
        try:
            post = await self._api.call("GET", f"/channels/{source}/messages/{ref.id}", wire.Post)
        except ApiError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                return None
            raise
        post = replace(post, guild_id=(await self._look_up(source)).guild_id)
        event = await self._read_post(post, is_copy=True)
        return _without_thread_command(replace(event, chat=chat)) if isinstance(event, Message) else None

    async def _read_post(self, post: wire.Post, *, is_copy: bool = False) -> Message | Unsupported:
        user, place = post.author.id, await self._place_of(post)
        chat, now = chat_of(self._account, place, user), self._api.session.now()
        is_allowed = self._port.allows(user)
        role = await self._role_in(post.guild_id) if is_allowed and post.mention_roles else ""
        event = read_post(post, chat, now, self._bot, role)
        if not (is_allowed and isinstance(event, Message)) or event.for_others:
            return event
        event = replace(event, **{"topic_title" if chat.topic else "chat_title": place.name or ""})
        # Other bots take `!name` too, so only a command that claw knows needs no mention.
        is_command = command_name(event.text) or _NEW_THREAD.match(event.text)
        if is_copy or (not post.author.bot and (is_command or place.owner_id == self._bot)):
            event = replace(event, addressed=True)
        if not (event.addressed or self._port.listens(chat)):
            return event
        # A thread's first task is about the message that it began with, whose id it shares.
        if chat.topic and chat.topic not in self._begun and not (is_command or place.owner_id == self._bot):
            with ignoring_final_errors():  # it began with none
                start = await self._api.call("GET", f"/channels/{chat.peer}/messages/{chat.topic}", wire.Post)
                event = replace(event, quote=event.quote or quote_of(start, self._bot))
            self._begun.put(chat.topic, True)
        return await with_paste(event, "message.txt", download_file)

    async def _open_thread(self, post: wire.Post, message: Message) -> ChatKey:
        """Start a thread from the message. If there can be none, its task runs where it is."""
        chat = message.chat
        if not (post.guild_id and message.addressed and self._port.allows(post.author.id)) or chat.topic:
            return chat
        body = {"name": " ".join(message.text.split()[1:])[:MAX_THREAD_NAME] or post.author.name}
        try:
            await self._api.call("POST", f"/channels/{chat.peer}/messages/{post.id}/threads", object, body)
        except ApiError as error:
            if error.code != _THREAD_EXISTS:
                return chat
        return replace(chat, topic=post.id)

    async def _place_of(self, item: wire.Post | wire.Press) -> wire.Place:
        if item.guild_id and self._port.allows(item.author.id):
            with ignoring_final_errors():
                return await self._look_up(item.channel_id)
        return wire.Place(item.channel_id, guild_id=item.guild_id)

    async def _look_up(self, channel: str) -> wire.Place:
        if channel not in self._places:
            self._places[channel] = await self._api.call("GET", f"/channels/{channel}", wire.Place)
        return self._places[channel]

    async def _role_in(self, server: str) -> str:
        if server not in self._roles:
            with ignoring_final_errors():
                roles = await self._api.call("GET", f"/guilds/{server}/roles", list[wire.Role])
                self._roles[server] = next((r.id for r in roles if r.tags.get("bot_id") == self._bot), "")
        return self._roles.get(server, "")


def _without_thread_command(message: Message) -> Message:
    found = _NEW_THREAD.match(message.text)
    return replace(message, text=with_slash(message.text[found.end() :]) or "/status") if found else message

"""Discord's side of the inbox: a channel's history, and all that reading a message takes besides parsing."""

from http import HTTPStatus

from msgspec import Raw
from msgspec.structs import replace

from claw.core.inbound import Deletion, Inbound, Message, Unsupported
from claw.core.keys import ChatKey, MessageRef
from claw.core.link import Port
from claw.core.recent import Recent
from claw.links.commands import command_name
from claw.links.discord import wire
from claw.links.discord.api import Api, ApiError, download_file
from claw.links.discord.events import chat_of, edit_of, quote_of, read_post, read_press
from claw.links.gateway import Gateway, read_event
from claw.links.inbox import Entry
from claw.links.opened_threads import OpenedThreads
from claw.links.pastes import with_paste
from claw.links.sender import ignoring_final_errors

_WRITTEN = (0, 19)  # a message and a reply; the other types are Discord's own notices
Item = wire.Post | wire.Press | Deletion


class Reader:
    """Reads for one bot. A stranger's message is worth no lookup."""

    def __init__(self, account: str, api: Api, gateway: Gateway, threads: OpenedThreads, port: Port) -> None:
        self._account = account
        self._api = api
        self._gateway = gateway
        self._threads = threads
        self._port = port
        self._edited_at = Recent[str, float]()  # of each edited message, as it was last read

    @property
    def _bot(self) -> str:
        return self._gateway.session.bot

    async def history(self, channel: str, after: int) -> list[Entry[Item]]:
        page = await self._api.call("GET", f"/channels/{channel}/messages?after={after}&limit=100", list[Raw])
        posts = [post for each in page if (post := read_event(each, wire.Post))]
        server = (await self._api.place(channel)).guild_id if posts else ""
        entries = (Entry[Item](channel, replace(post, guild_id=server), int(post.id)) for post in posts)
        return sorted(entries, key=lambda entry: entry.position)

    async def read(self, item: Item) -> Inbound | None:
        if isinstance(item, Deletion):
            return item
        user, now = item.author.id, self._api.session.now()
        with ignoring_final_errors():  # its channel is gone, and a guess could run it in the wrong project
            if isinstance(item, wire.Press):
                return read_press(item, chat_of(self._account, await self._place_of(item), user), now)
            if item.type in _WRITTEN and user not in ("", self._bot) and self._is_news(item):
                event = await self._read_post(item, is_new=not isinstance(item, wire.Edited))
                if isinstance(item, wire.Edited) and isinstance(event, Message):
                    return edit_of(item, event, now, self._bot)
                return event  # an edit that is `Unsupported` has its message's id, and so is a repeat
        return None

    async def fetch_copy(self, chat: ChatKey, ref: MessageRef, source: str) -> Message | None:
        try:
            post = await self._api.message(source, ref.id)
        except ApiError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                return None
            raise
        post = replace(post, guild_id=(await self._api.place(source)).guild_id)
        event = await self._read_post(post, is_copy=True)
        return replace(event, chat=chat) if isinstance(event, Message) else None

    def _is_news(self, post: wire.Post) -> bool:
        """A link's preview, a pin or a new thread comes as an update too, but changes no time of editing."""
        if was_edited := post.edited_at > self._edited_at.get(post.id, 0):
            self._edited_at[post.id] = post.edited_at
        return was_edited or not isinstance(post, wire.Edited)

    async def _read_post(
        self, post: wire.Post, *, is_new: bool = False, is_copy: bool = False
    ) -> Message | Unsupported:
        user, place = post.author.id, await self._place_of(post)
        chat, is_allowed = chat_of(self._account, place, user), self._port.allows(user)
        role = await self._api.role_of(self._bot, post.guild_id) if is_allowed and post.mention_roles else ""
        event = read_post(post, chat, self._api.session.now(), self._gateway.session, role)
        if not is_allowed:
            return event
        if is_copy or self._needs_no_mention(event, place):
            event = replace(event, addressed=True)
        is_heard, title = event.addressed or self._port.listens(chat), place.name or ""
        if isinstance(event, Unsupported) or event.for_others or not is_heard:
            return event
        event = await self._in_thread(event, place) if chat.topic else replace(event, chat_title=title)
        event = await self._threads.follow_command(event, self._api.open_thread if is_new else None)
        return await with_paste(event, "message.txt", download_file)

    def _needs_no_mention(self, event: Message | Unsupported, place: wire.Place) -> bool:
        """Other bots take `!stop` and `!clear` too, so a bare command counts only in the bot's threads."""
        if event.from_bot:
            return False
        if isinstance(event, Unsupported):
            return event.is_hidden and place.owner_id == self._bot
        is_our_command = command_name(event.text) != "" and event.chat.topic in self._threads
        return not event.for_others and (is_our_command or place.owner_id == self._bot)

    async def _in_thread(self, message: Message, place: wire.Place) -> Message:
        """A thread's first task is about the message that it began with, whose id it shares."""
        chat, message = message.chat, replace(message, topic_title=place.name or "")
        is_forum = (await self._api.place(chat.peer)).type in wire.FORUM_TYPES
        self._threads.note(message, is_public=place.type != wire.PRIVATE_THREAD and not is_forum)
        if self._threads.is_first_task(message) and message.ref.id != chat.topic and not message.quote:
            with ignoring_final_errors():  # it began with none
                start = await self._api.message(chat.topic if is_forum else chat.peer, chat.topic)
                return replace(message, quote=quote_of(start, self._bot))
        return message

    async def _place_of(self, item: wire.Post | wire.Press) -> wire.Place:
        if item.guild_id and self._port.allows(item.author.id):
            return await self._api.place(item.channel_id)
        return wire.Place(item.channel_id, guild_id=item.guild_id)

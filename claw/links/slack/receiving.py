"""Slack's side of the shared inbox: the history, and the lookups that complete an event."""

from collections.abc import Sequence
from contextlib import suppress

import trio
from msgspec.structs import replace

from claw.core.errors import ClawError
from claw.core.inbound import Edit, Inbound, Message, Unsupported
from claw.core.link import Port
from claw.links.commands import command_name
from claw.links.inbox import SECOND, Entry
from claw.links.names import KnownNames
from claw.links.sender import ignoring_final_errors
from claw.links.slack import events
from claw.links.slack.api import Api
from claw.links.slack.text import MENTION
from claw.links.slack.wire import Post, Press, position
from claw.links.threads import Threads, since_last_mention

LOOKUP_TIMEOUT = 2.0  # seconds; Slack wants its acknowledgement within 3
MAX_OLD_THREADS = 10  # of a channel, that are caught up although they began before its latest page


class Receiver:
    """The inbox's `Source`. A channel and its threads share one cursor, and so keep their order."""

    def __init__(self, api: Api, bot: events.Bot, port: Port, names: KnownNames) -> None:
        self._api, self._bot, self._port, self._names = api, bot, port, names
        self._threads = Threads(port)

    async def history(self, channel: str, after: int) -> Sequence[Entry[Post | Press]]:
        """A channel's history has no replies, but each message there has the time of its latest."""
        posts = await self._api.posts(channel, back_to=after)
        oldest = f"{after // SECOND}.{after % SECOND:06d}"
        seen = {post.ts for post in posts}
        roots = [ts for ts in self._threads.of_channel(channel) if ts not in seen][-MAX_OLD_THREADS:]
        for root in roots + [post.ts for post in posts if position(post.latest_reply) > after]:
            with ignoring_final_errors():  # it was deleted
                posts += await self._api.posts(channel, root, oldest=oldest)
        by_time = {position(post.ts): post for post in posts if self._bot.should_read(post)}
        return [Entry(channel, by_time[time], time) for time in sorted(by_time) if time > after]

    async def read(self, item: Post | Press) -> Inbound | None:
        if isinstance(item, Press):
            return events.read_press(item, self._bot, self._api.session.now())
        if not item.previous_message:
            return await self._read_post(item) if self._bot.should_read(item) else None
        change = events.read_change(item, self._bot, self._api.session.now(), self._as_event)
        if isinstance(change, Edit) and change.adds_mention and item.message:  # it may begin a task
            return replace(change, message=await self._read_post(replace(item.message, channel=item.channel)))
        return change

    async def _read_post(self, post: Post) -> Message | Unsupported:
        """Only what an allowed user says to the bot is worth a lookup."""
        if not post.bot_id:
            self._threads.note_speaker(post.channel, post.thread, post.sender)
        event = self._as_event(post)
        is_heard = event.addressed or self._port.listens(event.chat)
        if not (isinstance(event, Message) and is_heard and self._port.allows(post.sender)):
            return event
        if post.thread and command_name(event.text) and len(event.text.split()) == 1:
            return event  # such as /stop, which must wait for no lookup
        partner = self._threads.partner(post.channel, post.thread)
        earlier = await self._look_up(post, quotes=bool(post.thread) and partner != post.sender)
        thread = post.thread or event.chat.topic
        if thread and event.addressed and earlier is not None:  # after a failed lookup, the next task quotes
            people = {each.sender for each in earlier if not each.bot_id}
            self._threads.join(post.channel, thread, {post.sender, *people})
        if earlier and partner is not None:
            earlier = list(filter(self._bot.should_read, since_last_mention(earlier, self._bot.is_named_in)))
        return self._as_event(post, earlier or ())

    async def copy(self, message_id: str, source: str) -> Message | None:
        """A message as it reads now, or None if it was deleted."""
        channel, ts, *_ = message_id.split("-")
        root = events.thread_in(message_id) or ts
        with ignoring_final_errors():
            for post in await self._api.posts(channel, root, oldest=ts, latest=ts, inclusive="true"):
                if post.ts == ts and self._bot.should_read(post):
                    event = self._as_event(post, await self._look_up(post, quotes=source == "thread") or ())
                    return event if isinstance(event, Message) else None
        return None

    def _as_event(self, post: Post, earlier: Sequence[Post] = ()) -> Message | Unsupported:
        partner = self._threads.partner(post.channel, post.thread)
        return events.read_message(post, self._bot, self._api.session.now(), self._names, partner, earlier)

    async def _look_up(self, post: Post, *, quotes: bool) -> list[Post] | None:
        """Learn the names in a message. If it `quotes`, return its thread so far, or None if that fails."""
        earlier: list[Post] | None = None if quotes else []
        with trio.move_on_after(LOOKUP_TIMEOUT), suppress(ClawError):
            if quotes:
                thread = await self._api.posts(post.channel, post.thread, latest=post.ts)
                earlier = [each for each in thread if position(each.ts) < position(post.ts)]
            people = [post.sender, *MENTION.findall(post.text or ""), *(e.sender for e in earlier or ())]
            await self._names.learn(each for each in people if each != self._bot.user_id)
        return earlier

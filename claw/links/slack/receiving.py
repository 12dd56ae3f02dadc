"""Slack's side of the shared inbox: the history, and the lookups that complete an event."""

from collections.abc import Sequence
from contextlib import aclosing, suppress

import msgspec
import trio
from msgspec.structs import replace

from claw.core.errors import ClawError
from claw.core.inbound import Inbound, Message, Unsupported
from claw.core.link import Port
from claw.links.inbox import Entry
from claw.links.names import KnownNames
from claw.links.sender import ignoring_final_errors
from claw.links.slack import events
from claw.links.slack.api import Api
from claw.links.slack.text import MENTION
from claw.links.slack.wire import Post, Press, position
from claw.links.threads import Threads, command_name

LOOKUP_TIMEOUT = 2.0  # seconds; Slack wants its acknowledgement within 3
MAX_OLD_THREADS = 10  # of a channel, that are caught up although they began before its latest page


class Receiver:
    """The inbox's `Source`. A channel and its threads share one cursor, and so keep their order."""

    def __init__(self, api: Api, bot: events.Bot, port: Port, names: KnownNames) -> None:
        self._api, self._bot, self._port, self._names = api, bot, port, names
        self._threads = Threads(port)

    async def history(self, channel: str, after: int) -> Sequence[Entry[Post | Press]]:
        """A channel's history has no replies, but each message there has the time of its latest."""
        posts = await self._fetch("history", channel, after)
        oldest = f"{after // 10**6}.{after % 10**6:06d}"
        seen = {post.ts for post in posts}
        roots = [ts for ts in self._threads.of_channel(channel) if ts not in seen][-MAX_OLD_THREADS:]
        for root in roots + [post.ts for post in posts if position(post.latest_reply) > after]:
            with ignoring_final_errors():  # it was deleted
                posts += await self._fetch("replies", channel, ts=root, oldest=oldest)
        by_time = {position(post.ts): post for post in posts if self._bot.should_read(post)}
        return [Entry(channel, by_time[time], time) for time in sorted(by_time) if time > after]

    async def read(self, item: Post | Press) -> Inbound | None:
        if isinstance(item, Press):
            return events.read_press(item, self._bot, self._api.session.now())
        if item.previous_message:
            return events.read_change(item, self._bot, self._api.session.now(), self._as_event)
        if not self._bot.should_read(item):
            return None
        if not item.bot_id:
            self._threads.note_speaker(item.channel, item.thread, item.sender)
        event = self._as_event(item)
        is_heard = event.addressed or self._port.listens(event.chat)
        if not (isinstance(event, Message) and is_heard and self._port.allows(item.sender)):
            return event
        if item.thread and command_name(event.text) and len(event.text.split()) == 1:
            return event  # such as /stop, which must wait for no lookup
        partner = self._threads.partner(item.channel, item.thread)
        earlier = await self._look_up(item, quotes=bool(item.thread) and partner != item.sender)
        if earlier is not None and event.addressed and (thread := item.thread or event.chat.topic):
            people = {post.sender for post in earlier if not post.bot_id}
            self._threads.join(item.channel, thread, {item.sender, *people})
        if earlier and partner is not None:  # the agent has had all up to the last mention
            mentions = [at + 1 for at, post in enumerate(earlier) if self._bot.is_named_in(post)]
            earlier = [post for post in earlier[max(mentions, default=0) :] if self._bot.should_read(post)]
        return self._as_event(item, earlier or ())

    async def copy(self, message_id: str, source: str) -> Message | None:
        """A message as it reads now, or None if it was deleted."""
        channel, ts, *_ = message_id.split("-")
        only_it = {"ts": events.thread_in(message_id) or ts, "oldest": ts, "latest": ts, "inclusive": "true"}
        with ignoring_final_errors():
            for post in await self._fetch("replies", channel, **only_it):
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
                thread = await self._fetch("replies", post.channel, ts=post.thread, latest=post.ts)
                earlier = [each for each in thread if position(each.ts) < position(post.ts)]
            people = [post.sender, *MENTION.findall(post.text or ""), *(e.sender for e in earlier or ())]
            await self._names.learn(each for each in people if each != self._bot.user_id)
        return earlier

    async def _fetch(self, what: str, channel: str, back_to: int = 0, /, **fields: str) -> list[Post]:
        """Read page after page, until there is no more or one reaches back to a position."""
        posts: list[Post] = []
        async with aclosing(self._api.pages(f"conversations.{what}", channel=channel, **fields)) as pages:
            async for page in pages:
                for raw in page.messages:
                    with suppress(ValueError, RecursionError):
                        posts.append(replace(msgspec.json.decode(raw, type=Post), channel=channel))
                if posts and position(posts[-1].ts) <= back_to:
                    break
        return posts

"""The Web API's methods. Each takes the parameters that Slack's has and that a chat bot has a use for."""

import math
import re
from collections import defaultdict

import trio

from tests.fakes.slack.blocks import Shown, show
from tests.fakes.slack.people import People
from tests.fakes.slack.state import (
    APP,
    BOT,
    BOT_ID,
    CHANNELS,
    FAMILIES,
    NAMES,
    TEAM,
    File,
    Message,
    Refusal,
    Violation,
    direct,
    type_of,
)

# A method -> its scope, if that does not depend on the channel, and how many calls a minute it allows.
METHODS = {
    "apps.connections.open": (None, 20),  # Policy: Slack says only "1+", with bursts
    "auth.test": (None, 600),
    "bots.info": ("users:read", 50),
    "users.info": ("users:read", 100),
    "chat.postMessage": ("chat:write", 600),
    "chat.postEphemeral": ("chat:write", 100),
    "chat.update": ("chat:write", 50),
    "chat.delete": ("chat:write", 50),
    "conversations.open": ("im:write", 50),
    "conversations.info": (None, 50),
    "conversations.history": (None, 50),
    "conversations.replies": (None, 50),
    "users.conversations": (None, 50),
    "reactions.add": ("reactions:write", 50),
    "reactions.remove": ("reactions:write", 20),
    "files.info": ("files:read", 100),
    "files.getUploadURLExternal": ("files:write", 100),
    "files.completeUploadExternal": ("files:write", 100),
}
POST_BURST = 5  # Policy: a channel takes one post a second, after so many at once
MAX_UPDATE_BYTES = 4000  # of `text`
MAX_TEXT = 40_000
FROM_THE_APP = {"bot_id": BOT_ID, "app_id": APP, "bot_profile": {"id": BOT_ID, "app_id": APP, "name": "claw"}}


def microseconds(ts):
    if not re.fullmatch(r"\d+(\.\d{1,6})?", ts):
        raise Violation("invalid_arguments", f"{ts!r} is no timestamp")
    seconds, _, fraction = ts.partition(".")
    return int(seconds + fraction.ljust(6, "0"))


class Methods(People):
    """`chat.update` is served by `_chat_update`, and so on."""

    def __post_init__(self):
        super().__post_init__()
        self.ephemeral = []  # (channel, user, text) of each message that only one person saw
        self._recent_calls = defaultdict(list)  # by method: their times
        self._rested_at = defaultdict(float)  # by channel: when its whole burst is back

    def _admit(self, method):
        scope, per_minute = METHODS[method]
        self._need(scope)
        now = trio.current_time()
        recent = self._recent_calls[method] = [at for at in self._recent_calls[method] if at > now - 60]
        if self.rate_limits and len(recent) >= per_minute:
            raise Refusal("ratelimited", 429, math.ceil(recent[0] + 60 - now))
        recent.append(now)

    def _need(self, scope):
        if scope and scope not in self.scopes:
            raise Refusal("missing_scope", needed=scope, provided=",".join(sorted(self.scopes)))

    def _enter(self, channel, right=None):
        """`right` is "history" or "read". With none, the bot means to write."""
        if not (kind := type_of(channel)):
            raise (
                Violation("channel_not_found", "a user's id")
                if channel in NAMES
                else Refusal("channel_not_found")
            )
        self._need(right and f"{FAMILIES[kind]}:{right}")
        if kind != "im" and channel not in self.member_of:
            raise Refusal("not_in_channel" if kind == "channel" else "channel_not_found")
        if channel in self.archived and not right:
            raise Refusal("is_archived")

    def _listed(self, channel):
        here = (each for each in self.messages if each.channel == channel)
        return [each for each in here if not each.deleted or self._replies(each)]

    def _find(self, channel, ts, error="message_not_found"):
        microseconds(ts)
        if found := next((each for each in self._listed(channel) if each.ts == ts), None):
            return found
        raise Refusal(error)

    def _apps_connections_open(self):
        self.tickets[ticket := self._id("ticket-")] = True
        return {"url": f"ws{self.url.removeprefix('http')}/link/?ticket={ticket}&app_id={self.token_app}"}

    def _auth_test(self):
        team = {"url": "https://example.slack.com/", "team": "Example", "team_id": TEAM}
        return team | {"user": NAMES[BOT], "user_id": BOT, "bot_id": BOT_ID, "is_enterprise_install": False}

    def _bots_info(self, bot):
        if bot != BOT_ID:
            raise Refusal("bot_not_found")
        return {"bot": {"id": BOT_ID, "deleted": False, "name": NAMES[BOT], "app_id": APP, "user_id": BOT}}

    def _users_info(self, user, include_locale=False):
        if not (name := NAMES.get(user)):
            raise Refusal("user_not_found")
        profile = {"real_name": name.title(), "display_name": ""}  # which many people never set
        found = {"id": user, "team_id": TEAM, "name": name, "real_name": name.title(), "profile": profile}
        return {"user": found | {"is_bot": user == BOT} | ({"locale": "en-US"} if include_locale else {})}

    def _conversations_open(self, users, return_im=False):
        if users not in NAMES:
            raise Refusal("user_not_found")
        return {"channel": self._channel(direct(users)) if return_im else {"id": direct(users)}}

    def _conversations_info(self, channel):
        self._enter(channel, "read")
        return {"channel": self._channel(channel)}

    def _users_conversations(self, types="public_channel", limit=100, cursor="", exclude_archived=False):
        names = {"public_channel": "channel", "private_channel": "group", "im": "im", "mpim": "mpim"}
        kinds = [names[each] for each in types.split(",")]
        for kind in kinds:
            self._need(f"{FAMILIES[kind]}:read")
        known = self.member_of | {each.channel for each in self.messages if type_of(each.channel) == "im"}
        known -= self.archived if exclude_archived else set()
        page, more = self._page([each for each in sorted(known) if type_of(each) in kinds], limit, cursor)
        return {"channels": list(map(self._channel, page)), **more}

    def _channel(self, channel):
        kind = type_of(channel)
        if kind == "im":
            return {"id": channel, "is_im": True, "user": "U" + channel[1:]}
        found = {"id": channel, "name": CHANNELS[channel][1], "is_im": False, "is_mpim": kind == "mpim"}
        return found | {"is_channel": True, "is_private": kind != "channel", "is_member": True}

    def _conversations_history(self, channel, limit=100, cursor="", **span):
        """Newest first, and without replies. With only `oldest`, the pages begin at that end."""
        self._enter(channel, "history")
        listed = self._listed(channel)
        listed = [
            each for each in listed if not each.thread or each.fields.get("subtype") == "thread_broadcast"
        ]
        listed = self._within(listed, **span)
        forwards = "latest" not in span and microseconds(span.get("oldest", "0")) > 0
        page, more = self._page(listed if forwards else listed[::-1], limit, cursor)
        return {"messages": list(map(self.as_json, page[::-1] if forwards else page)), **more}

    def _conversations_replies(self, channel, ts, limit=1000, cursor="", **span):
        """Oldest first. Every page begins with the message `ts`, whatever span was asked for."""
        self._enter(channel, "history")
        first = self._find(channel, ts, "thread_not_found")
        page, more = self._page(self._within(self._replies(first), **span), limit, cursor)
        return {"messages": list(map(self.as_json, [first, *page])), **more}

    def _within(self, messages, oldest="0", latest="9999999999", inclusive=False):
        low, high = microseconds(oldest) - inclusive, microseconds(latest) + inclusive
        return [each for each in messages if low < microseconds(each.ts) < high]

    def _page(self, items, limit, cursor):
        if not (1 <= limit <= 1000 and re.fullmatch(r"(next:\d+)?", cursor)):
            raise Violation("invalid_arguments", "a bad limit or cursor")
        start = int(cursor.removeprefix("next:") or 0)
        end = start + min(limit, self.page_size)
        more = {"response_metadata": {"next_cursor": f"next:{end}"}} if end < len(items) else {}
        return items[start:end], {"has_more": bool(more), **more}

    def _chat_postMessage(self, channel, thread_ts=None, unfurl_links=False, unfurl_media=True, **content):
        channel = direct(channel) if channel in NAMES else channel  # only this method takes a user's id
        self._enter(channel)
        fields, shown = self._content(**content)
        now = trio.current_time()
        if self.rate_limits and self._rested_at[channel] > now + POST_BURST - 1:
            raise Refusal("ratelimited", 429, 1)
        self._rested_at[channel] = max(self._rested_at[channel], now) + 1
        message = self._post(channel, thread_ts, fields | FROM_THE_APP, shown)
        return {"channel": channel, "ts": message.ts, "message": self.as_json(message)}

    def _chat_postEphemeral(self, channel, user, thread_ts=None, **content):
        self._enter(channel)
        self.ephemeral.append((channel, user, self._content(**content)[1].text))
        return {"message_ts": self._ts()}

    def _chat_update(self, channel, ts, **content):
        """`text` without `blocks` removes the blocks."""
        self._enter(channel)
        if (message := self._find(channel, ts)).user != BOT:
            raise Violation("cant_update_message", "it is not the bot's")
        if len(content.get("text", "").encode()) > MAX_UPDATE_BYTES:
            raise Violation("msg_too_long", "the text of an update is too long")
        before, (fields, shown) = self.as_json(message), self._content(**content)
        message.fields = fields | FROM_THE_APP | {"edited": {"user": BOT_ID, "ts": self._ts()}}
        message.versions.append(shown)
        self.pinged += shown.pinged  # Policy: an edit notifies too
        self._announce_change(message, before)
        return {"channel": channel, "ts": ts, "text": fields["text"], "message": self.as_json(message)}

    def _chat_delete(self, channel, ts):
        self._enter(channel)
        if (message := self._find(channel, ts)).user != BOT:
            raise Violation("cant_delete_message", "it is not the bot's")
        self.delete(message)
        return {"channel": channel, "ts": ts}

    def _content(self, text="", blocks=(), markdown_text=None, mrkdwn=True, parse="none", link_names=False):
        if markdown_text is not None:
            if text or blocks:
                raise Violation("markdown_text_conflict", "markdown_text goes alone")
            blocks = [{"type": "markdown", "text": markdown_text}]
        if not (text.strip() or blocks):
            raise Violation("no_text", "an empty message")
        if len(text) > MAX_TEXT:
            self.violations.append("a text was cut short")
        shown = show(text[:MAX_TEXT], blocks, links_names=link_names or parse == "full")
        return {"text": text[:MAX_TEXT]} | ({"blocks": shown.blocks} if blocks else {}), shown

    def _post(self, channel, thread_ts, fields, shown, files=()):
        """If the thread is gone, the message lands in the channel, and no error says so."""
        root = next((each for each in self._listed(channel) if each.ts == thread_ts), None)
        if thread_ts is not None and microseconds(thread_ts) and root and root.thread:
            raise Violation("invalid_thread_ts", "thread_ts names a reply, not the head of its thread")
        message = Message(channel, self._ts(), BOT, fields, root and root.ts, list(files), versions=[shown])
        self.messages.append(message)
        self.pinged += shown.pinged
        self._announce(message)  # an app hears its own messages
        return message

    def _reactions_add(self, channel, timestamp, name):
        self._enter(channel)
        if not re.fullmatch(r"[a-z0-9_+-]+", name):
            raise Violation("invalid_name", "a reaction goes by its name, with no colons")
        if name in (reactions := self._find(channel, timestamp).reactions):
            raise Refusal("already_reacted")
        reactions.append(name)
        return {}

    def _reactions_remove(self, channel, timestamp, name):
        self._enter(channel)
        if name not in (reactions := self._find(channel, timestamp).reactions):
            raise Refusal("no_reaction")
        reactions.remove(name)
        return {}

    def _files_info(self, file):
        if file not in self.files:
            raise Refusal("file_not_found")
        return {"file": self._describe(self.files[file])}

    def _files_getUploadURLExternal(self, filename, length, alt_txt="", snippet_type=""):
        if length < 1 or not filename:
            raise Refusal("invalid_arguments")  # Slack takes no empty file
        file = File(self._id("F"), filename, None, length)
        self.files[file.id] = file
        return {"upload_url": f"{self.url}/upload/v1/{file.id}", "file_id": file.id}

    def _files_completeUploadExternal(self, files, channel_id=None, thread_ts=None, initial_comment=""):
        found = [self.files[each["id"]] for each in files]
        if any(file.content is None or file.shared for file in found):
            raise Violation("file_not_found", "it was not uploaded, or is complete already")
        if channel_id:
            self._enter(channel_id)
            # Policy: this message has no bot_id, as some users report, so only its `user` marks it as ours.
            shown = show(initial_comment, ()) if initial_comment else Shown()
            self._post(channel_id, thread_ts, {"text": initial_comment}, shown, found)
        for file in found:
            file.shared = True
        return {"files": list(map(self._describe, found))}

"""The REST API's routes. Each method takes the `Call` and the ids in its path, and returns JSON or None."""

import time

import trio

from tests.fakes.discord.bodies import (
    EDIT_FIELDS,
    EPHEMERAL,
    SEND_FIELDS,
    SILENT,
    SUPPRESS_EMBEDS,
    check_message,
    pinged,
    require,
    units,
)
from tests.fakes.discord.people import REPLY, People
from tests.fakes.discord.state import (
    BOT,
    DIRECT,
    FORUM_TYPE,
    PUBLIC_THREAD,
    SERVER,
    TEXT,
    Channel,
    Message,
    Permission,
    Refusal,
    Violation,
)

_CHANNEL = r"/channels/(?P<channel>\d+)"
_MESSAGE = rf"{_CHANNEL}/messages/(?P<message>\d+)"
ROUTES = {
    "me": "GET /users/@me",
    "servers": "GET /users/@me/guilds",
    "open_dm": "POST /users/@me/channels",
    "application": "GET (?:/oauth2)?/applications/@me",
    "gateway": "GET /gateway/bot",
    "roles": f"GET /guilds/{SERVER}/roles",
    "channel": f"GET {_CHANNEL}",
    "history": f"GET {_CHANNEL}/messages",
    "message": f"GET {_MESSAGE}",
    "send": f"POST {_CHANNEL}/messages",
    "edit": f"PATCH {_MESSAGE}",
    "delete": f"DELETE {_MESSAGE}",
    "typing": f"POST {_CHANNEL}/typing",
    "start_thread": f"POST {_MESSAGE}/threads",
    "callback": r"POST /interactions/(?P<press>\d+)/(?P<token>[^/]+)/callback",
}
NONCE_LIFETIME = 180  # Policy: the documentation says "a few minutes"
PRESS_LIFETIME = 3


class Api(People):
    """What each route does."""

    def __post_init__(self):
        super().__post_init__()
        self._nonces = {}  # -> its message, and when it was sent

    def _on_me(self, call):
        return self.user_json(BOT)

    def _on_servers(self, call):
        server = {"id": SERVER, "name": "Team", "icon": None, "owner": False, "features": []}
        return [server | {"permissions": str(int(self.permissions))}] * self.in_server

    def _on_open_dm(self, call):
        person = str(call.params["recipient_id"])
        if not person.isdigit() or person in self.bots or person in self.channels:
            raise Refusal(400, 50033, "Invalid Recipient(s)")
        return self.channel_json(self.channels[self.dm(person)])

    def _on_application(self, call):
        return self.application_json()

    def _on_gateway(self, call):
        limit = {"total": 1000, "remaining": self.starts_left, "max_concurrency": 1}
        limit["reset_after"] = round(self.starts_reset_after * 1000)
        return {"url": self.gateway_url, "shards": 1, "session_start_limit": limit}

    def _on_roles(self, call):
        return self.roles_json()

    def _on_channel(self, call, channel):
        return self.channel_json(self._channel(channel))

    def _on_history(self, call, channel):
        self._channel(channel)
        query, limit = call.params, int(call.params.get("limit", 50))
        require(query.keys() <= {"limit", "after"} or query.keys() <= {"limit", "before"}, "a bad query")
        require(1 <= limit <= 100, "the limit is out of range")
        after, before = int(query.get("after", 0)), int(query.get("before", 2**63))
        require(after >= 0, "`after` is no id")
        if not self._may(Permission.READ_HISTORY, channel):
            return []
        kept = (each for each in self.messages.values() if each.channel == channel and not each.deleted)
        found = [each for each in kept if after < int(each.id) < before and not each.flags & EPHEMERAL]
        found.sort(key=lambda message: int(message.id))
        return [
            self.message_json(each)
            for each in reversed(found[:limit] if "after" in query else found[-limit:])
        ]

    def _on_message(self, call, channel, message):
        self._channel(channel)
        if not self._may(Permission.READ_HISTORY, channel):
            raise Refusal(403, 50001, "Missing Access")
        return self.message_json(self._message(channel, message))

    def _on_send(self, call, channel, files=()):
        params, place = call.params, self._writable(channel)
        check_message(params, SEND_FIELDS, SUPPRESS_EMBEDS | SILENT)
        content = self._moderated(params.get("content"))
        if not (content or files or params.get("components")):
            raise Violation("Cannot send an empty message", code=50006)
        if files:
            self._need(Permission.ATTACH, channel)
        if any(len(data) > self.max_file_bytes for _, data in files):
            raise Refusal(413, 40005, "Request entity too large")
        nonce = params.get("nonce")
        earlier, at = self._nonces.get(nonce, (None, 0))
        if earlier and params.get("enforce_nonce") and trio.current_time() < at + NONCE_LIFETIME:
            return self.message_json(earlier)  # whatever its channel, and even if it was deleted
        original = self._referenced(place, params.get("message_reference"))
        message = Message(self._new_id(), channel, BOT, content, flags=params.get("flags", 0), nonce=nonce)
        message.components, message.files = params.get("components") or [], self._attach(files)
        if original:
            message.type, message.reply_to = REPLY, original.id
        self.pings += pinged(content, params.get("allowed_mentions"), original and original.author)
        if nonce is not None:
            self._nonces[nonce] = message, trio.current_time()
        return self.message_json(self._publish(message))

    def _on_edit(self, call, channel, message):
        if self._channel(channel).archived:
            raise Refusal(400, 50083, "Thread is archived")
        if (message := self._message(channel, message)).author != BOT:
            raise Violation("Cannot edit a message authored by another user", 403, 50005)
        self._change(message, call.params)
        return self.message_json(message)

    def _on_delete(self, call, channel, message):
        self._channel(channel)
        if (message := self._message(channel, message)).author != BOT:
            raise Violation("Missing Permissions", 403, 50013)
        self.delete(message)

    def _on_typing(self, call, channel):
        self._writable(channel)

    def _on_start_thread(self, call, channel, message):
        if self._channel(channel).type != TEXT:
            raise Refusal(400, 50024, "Cannot execute action on this channel type")
        self._need(Permission.CREATE_THREADS, channel)
        require(1 <= units(call.params["name"].strip()) <= 100, "a name holds 1 to 100 characters")
        if self._message(channel, message).id in self.channels:
            raise Refusal(400, 160004, "A thread has already been created for this message")
        self._add_thread(thread := Channel(message, PUBLIC_THREAD, call.params["name"], channel, BOT))
        return self.channel_json(thread)

    def _on_callback(self, call, press, token):
        press = next((each for each in self.presses if (each.id, each.token) == (press, token)), None)
        if press and press.answer:
            raise Refusal(400, 40060, "Interaction has already been acknowledged.")
        if not press or trio.current_time() > press.at + PRESS_LIFETIME:
            raise Refusal(404, 10062, "Unknown interaction")
        kind, data = call.params["type"], call.params.get("data") or {}
        require(kind in (4, 6, 7), "this fake knows the answers 4, 6 and 7")
        if kind == 7:
            self._change(press.message, data)
        elif kind == 4:
            check_message(data, EDIT_FIELDS, SUPPRESS_EMBEDS | SILENT | EPHEMERAL)
            require(data.get("flags", 0) & EPHEMERAL, "this fake knows only ephemeral answers")
        press.answer = call.params
        return {"interaction": {"id": press.id, "type": 3}} if call.params.get("with_response") else None

    def _change(self, message, params):
        """An edit keeps what it leaves out. Its mentions are read anew, by its own `allowed_mentions`."""
        check_message(params, EDIT_FIELDS, SUPPRESS_EMBEDS | message.flags)
        content = self._moderated(params.get("content", message.content))
        components = params.get("components", message.components) or []
        if not (content or components or message.files):
            raise Violation("Cannot send an empty message", code=50006)
        if "content" in params:
            self.pings += pinged(content, params.get("allowed_mentions"))
            message.earlier.append(message.content)
        if "flags" in params:
            message.flags = message.flags & ~SUPPRESS_EMBEDS | params["flags"]
        message.content, message.components, message.edited = content, components, time.time()
        self._announce("MESSAGE_UPDATE", message)

    def _moderated(self, content):
        if any(word in (content or "") for word in self.blocked_words):
            raise Refusal(400, 200000, "Message was blocked by automatic moderation")
        return (content or "").strip()

    def _referenced(self, channel, reference):
        if not reference:
            return None
        if not self._may(Permission.READ_HISTORY, channel.id):
            raise Refusal(400, 160002, "Cannot reply without permission to read message history")
        require(str(reference["message_id"]).isdigit(), "a reference's message_id is no id")
        original = self.messages.get(str(reference["message_id"]))
        if original and not original.deleted and original.channel == channel.id:
            require(original.type in (0, REPLY), "a system message cannot be replied to")
            return original
        if reference.get("fail_if_not_exists", True):
            raise Refusal(400, 50035, "Invalid Form Body", errors={"message_reference": {}})
        return None

    def _channel(self, channel):
        if channel not in self.channels:
            raise Refusal(404, 10003, "Unknown Channel")
        if not self._may(Permission.VIEW, channel):
            raise Refusal(403, 50001, "Missing Access")
        return self.channels[channel]

    def _writable(self, channel):
        place = self._channel(channel)
        if place.type == FORUM_TYPE:
            raise Violation("Cannot send messages in a non-text channel", code=50008)
        if place.type == DIRECT and place.person in self.closed_dms:
            raise Refusal(403, 50007, "Cannot send messages to this user")
        if place.type == DIRECT and not self.in_server:
            raise Refusal(403, 50278, "Cannot send messages to this user due to having no mutual guilds")
        if place.locked:
            raise Refusal(403, 160005, "Thread is locked")
        self._need(Permission.SEND_IN_THREADS if place.parent else Permission.SEND, channel)
        return place

    def _need(self, permission, channel):
        if not self._may(permission, channel):
            raise Refusal(403, 50013, "Missing Permissions")

    def _message(self, channel, message):
        found = self.messages.get(message)
        if not found or found.deleted or found.channel != channel:
            raise Refusal(404, 10008, "Unknown Message")
        return found

"""Accounts on the test server: what a person does in a Matrix app, and what that app shows."""

import base64
from collections import defaultdict
from dataclasses import dataclass, field

import trio

ENCRYPTION = {"type": "m.room.encryption", "state_key": "", "content": {"algorithm": "m.megolm.v1.aes-sha2"}}


class MatrixError(Exception):
    """The server refused what a person did."""


@dataclass
class Message:
    """A message as an app shows it, with its edits applied."""

    room: str
    id: str
    sender: str
    versions: list  # its content as first sent, and after each edit
    reactions: dict = field(default_factory=dict)  # a reaction's event id -> (its sender, its key)
    deleted: bool = False

    @property
    def content(self):
        return self.versions[-1]

    @property
    def text(self):
        return self.content.get("body", "")

    @property
    def relation(self):
        """Its thread and what it replies to, which no edit changes."""
        return self.versions[0].get("m.relates_to", {})

    def keys(self, sender):
        """The reactions that this person has put on it, oldest first."""
        return [key for user, key in self.reactions.values() if user == sender.id]


def messages_in(room, events):
    messages = {}
    for event in events:
        content, sender = event["content"], event["sender"]
        relation = content.get("m.relates_to", {})
        target = messages.get(relation.get("event_id"))
        if event["type"] == "m.room.redaction":
            redacted = content.get("redacts") or event.get("redacts")
            for message in messages.values():
                message.deleted |= message.id == redacted
                message.reactions.pop(redacted, None)
        elif event["type"] == "m.reaction" and target:
            target.reactions[event["event_id"]] = sender, relation["key"]
        elif relation.get("rel_type") == "m.replace":
            if target and target.sender == sender:  # apps ignore any other edit
                target.versions.append(content["m.new_content"])
        elif event["type"] == "m.room.message" and content:
            messages[event["event_id"]] = Message(room, event["event_id"], sender, [content])
    return list(messages.values())


class Person:
    """One account, driven by matrix-nio. A method that sends something returns the event's id."""

    def __init__(self, user_id, server, after_action, violations):
        self.id, self.password, self.token = user_id, f"marker4password {user_id[1:4]}", None
        self._server, self._after_action, self._violations = server, after_action, violations
        self._events, self._read_up_to, self._reading = defaultdict(list), {}, trio.Lock()

    async def register(self, name):
        self.token = await self._ask("register", password=self.password, name=name)

    async def do(self, method, **arguments):
        """Call any method of nio's `AsyncClient`, and return the server's answer."""
        answer = await self._ask(method, **arguments)
        self._after_action()
        return answer

    async def create_room(self, *invited, direct=False, encrypted=False, **options):
        options |= {"invite": [each.id for each in invited], "is_direct": direct}
        if encrypted:
            options["initial_state"] = [ENCRYPTION]
        return (await self.do("room_create", **options))["room_id"]

    async def invitations(self):
        """The open ones: each room's id, and who invited."""
        return await self._ask("invitations")

    async def join(self, room):
        await self.do("join", room_id=room)

    async def upgrade(self, room):
        """Return the room that replaces it."""
        return await self.do("upgrade", room_id=room)

    async def members(self, room):
        return set((await self._ask("joined_members", room_id=room))["joined"])

    async def send(self, room, content, event_type="m.room.message"):
        return (await self.do("room_send", room_id=room, message_type=event_type, content=content))[
            "event_id"
        ]

    async def say(self, room, text, *, mention=None, reply_to=None, thread=None):
        """`mention` is a person. `reply_to` and `thread` are event ids."""
        content = {"msgtype": "m.text", "body": text, "m.mentions": {}}
        if mention:
            content["m.mentions"] = {"user_ids": [mention.id]}
        if reply_to or thread:
            content["m.relates_to"] = {"m.in_reply_to": {"event_id": reply_to or thread}}
        if thread:
            in_thread = {"rel_type": "m.thread", "event_id": thread, "is_falling_back": not reply_to}
            content["m.relates_to"] |= in_thread
        return await self.send(room, content)

    async def send_file(
        self, room, name, data, *, caption=None, media_type="application/octet-stream", **more
    ):
        """`more` goes into the content, such as another `msgtype`."""
        url = await self._ask(
            "upload", name=name, media_type=media_type, content=base64.b64encode(data).decode()
        )
        info = {"mimetype": media_type, "size": len(data)}
        content = {"msgtype": "m.file", "body": caption or name, "filename": name, "url": url, "info": info}
        return await self.send(room, content | more)

    async def edit(self, room, event, text):
        new = {"msgtype": "m.text", "body": text}
        relation = {"rel_type": "m.replace", "event_id": event}
        return await self.send(
            room, new | {"body": f"* {text}", "m.new_content": new, "m.relates_to": relation}
        )

    async def delete(self, room, event):
        return (await self.do("room_redact", room_id=room, event_id=event))["event_id"]

    async def react(self, room, event, key):
        relation = {"rel_type": "m.annotation", "event_id": event, "key": key}
        return await self.send(room, {"m.relates_to": relation}, "m.reaction")

    async def download(self, message):
        """The name and content of a message's file."""
        data = await self._ask("download", address=message.content["url"])
        return message.content.get("filename", message.text), base64.b64decode(data)

    async def events(self, room):
        """All of the room's events, oldest first."""
        async with self._reading:
            new, bad, end = await self._ask("history", room_id=room, start=self._read_up_to.get(room))
            self._events[room] += new
            self._read_up_to[room] = end
            self._violations += bad
        return list(self._events[room])

    async def read(self, room, sender=None):
        """The messages that the room shows now, oldest first."""
        await self.events(room)
        return [message for message in self.seen(room, sender) if not message.deleted]

    def seen(self, room, sender=None):
        """The messages as of the last look at the room, with those that were deleted in the meantime."""
        messages = messages_in(room, self._events[room])
        return [message for message in messages if sender is None or message.sender == sender.id]

    async def _ask(self, action, **arguments):
        answer = await trio.to_thread.run_sync(self._server.call_nio, self.id, action, arguments)
        if "error" in answer:
            raise MatrixError(answer["error"])
        return answer["result"]

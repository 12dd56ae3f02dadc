"""The JSON of Discord's objects, as the bot is given them."""

import mimetypes
import re
from datetime import UTC, datetime
from pathlib import PurePosixPath

from tests.fakes.discord.state import (
    ALICE,
    BOT,
    BOT_ROLE,
    DIRECT,
    EPOCH,
    NAMES,
    SERVER,
    TEAM_ROLE,
    Permission,
    State,
)

CONTENT_FLAG = 1 << 19  # of an application in under 100 servers that has switched Message Content on
JOINED = "2024-01-01T00:00:00.000000+00:00"


def timestamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds")


def created(snowflake):
    return timestamp(((int(snowflake) >> 22) + EPOCH) / 1000)


class Payloads(State):
    """Writes the fake's records as JSON."""

    def user_json(self, user):
        name = NAMES.get(user, f"User{user[-4:]}")
        fields = {"id": user, "username": name.lower(), "avatar": None, "public_flags": 0}
        if user in self.bots:
            return fields | {"username": name, "global_name": None, "discriminator": "4242", "bot": True}
        return fields | {"global_name": name, "discriminator": "0"}

    def member_json(self, user):
        roles = [BOT_ROLE, TEAM_ROLE] if user == BOT else [TEAM_ROLE]
        return {"roles": roles, "nick": None, "joined_at": JOINED, "deaf": False, "mute": False, "flags": 0}

    def application_json(self):
        return {
            "id": BOT,
            "name": NAMES[BOT],
            "icon": None,
            "description": "",
            "bot": self.user_json(BOT),
            "bot_public": True,
            "bot_require_code_grant": False,
            "owner": self.user_json(ALICE),
            "team": None,
            "verify_key": "0" * 64,
            "flags": CONTENT_FLAG * self.content_intent,
            "interactions_endpoint_url": self.interactions_url,
            "approximate_guild_count": int(self.in_server),
        }

    def roles_json(self):
        common = {"color": 0, "hoist": False, "managed": False, "mentionable": True, "permissions": "0"}
        own = {"managed": True, "tags": {"bot_id": BOT}, "permissions": str(int(self.permissions))}
        return [
            common | {"id": SERVER, "name": "@everyone", "position": 0},
            common | {"id": TEAM_ROLE, "name": "team", "position": 1},
            common | {"id": BOT_ROLE, "name": NAMES[BOT], "position": 2} | own,
        ]

    def server_json(self):
        """As GUILD_CREATE has it: every channel, but only the threads that are active."""
        channels = [each for each in self.channels.values() if each.type != DIRECT]
        threads = [each for each in channels if each.parent and not each.archived]
        return {
            "id": SERVER,
            "name": "Team",
            "icon": None,
            "owner_id": ALICE,
            "unavailable": False,
            "joined_at": JOINED,
            "large": False,
            "member_count": len(NAMES),
            "features": [],
            "emojis": [],
            "roles": self.roles_json(),
            "members": [self.member_json(BOT) | {"user": self.user_json(BOT)}],
            "channels": [self.channel_json(each) for each in channels if not each.parent],
            "threads": [self.channel_json(each) for each in threads if self._may(Permission.VIEW, each.id)],
        }

    def channel_json(self, channel):
        ids = [message.id for message in self.messages.values() if message.channel == channel.id]
        fields = {"id": channel.id, "type": channel.type, "last_message_id": max(ids, key=int, default=None)}
        if channel.type == DIRECT:
            return fields | {"recipients": [self.user_json(channel.person)]}
        fields |= {"guild_id": SERVER, "name": channel.name, "parent_id": channel.parent}
        if not channel.parent:
            denied = {
                "id": BOT_ROLE,
                "type": 0,
                "allow": "0",
                "deny": str(int(self.denied.get(channel.id, 0))),
            }
            return fields | {"position": 0, "permission_overwrites": [denied] * (channel.id in self.denied)}
        metadata = {"archived": channel.archived, "locked": channel.locked, "auto_archive_duration": 1440}
        return fields | {
            "owner_id": channel.person,
            "message_count": len(ids),
            "member_count": 1,
            "thread_metadata": metadata | {"archive_timestamp": created(channel.id)},
        }

    def attachment_json(self, message, file):
        """Policy: a name loses all but ASCII, and its spaces become "_". Then `title` has its stem."""
        path = PurePosixPath(file.name)
        name = (re.sub(r"[^\w.-]", "", path.stem.replace(" ", "_"), flags=re.ASCII) or file.id) + path.suffix
        url = (
            f"{self.files_url}/attachments/{message.channel}/{file.id}/{name}?ex=1&is=1&hm={self._signature}&"
        )
        fields = {"id": file.id, "filename": name, "size": len(file.content), "url": url, "proxy_url": url}
        if media_type := mimetypes.guess_type(name)[0]:
            fields["content_type"] = media_type + "; charset=utf-8" * media_type.startswith("text/")
        return fields | ({} if name == file.name else {"title": path.stem}) | file.details

    def message_json(self, message, *, has_intent=None, is_quoted=False):
        """As the REST API has it, without `guild_id` or `member`."""
        has_intent = self.content_intent if has_intent is None else has_intent
        channel = self.channels[message.channel]
        is_readable = has_intent or channel.type == DIRECT or BOT in (message.author, *message.mentions)
        fields = self._body_json(message, is_readable) | {
            "id": message.id,
            "channel_id": message.channel,
            "author": self.user_json(message.author),
            "mention_everyone": message.author != BOT and "@everyone" in message.content,
            "pinned": False,
            "tts": False,
        }
        where = {} if channel.type == DIRECT else {"guild_id": SERVER}
        if original := self.messages.get(message.reply_to):
            reference = {"type": 0, "channel_id": original.channel, "message_id": original.id}
            fields["message_reference"] = reference | where
            if original.deleted:
                fields["referenced_message"] = None
            elif not is_quoted:
                fields["referenced_message"] = self.message_json(
                    original, has_intent=has_intent, is_quoted=True
                )
        if original := message.forwarded:
            fields["message_reference"] = {
                "type": 1,
                "channel_id": original.channel,
                "message_id": original.id,
            }
            fields["message_snapshots"] = [{"message": self._body_json(original, is_readable)}]
        if message.id in self.channels and message.id != message.channel:
            fields["thread"] = self.channel_json(self.channels[message.id])
        return fields | message.extra

    def event_json(self, message, has_intent):
        """As the gateway has it."""
        fields = self.message_json(message, has_intent=has_intent)
        fields["channel_type"] = self.channels[message.channel].type
        if message.nonce is not None:
            fields["nonce"] = message.nonce
        if fields["channel_type"] != DIRECT:
            fields |= {"guild_id": SERVER, "member": self.member_json(message.author)}
            fields["mentions"] = [
                each | {"member": self.member_json(each["id"])} for each in fields["mentions"]
            ]
        return fields

    def press_json(self, press):
        channel, user = self.channels[press.message.channel], self.user_json(press.sender)
        member = self.member_json(press.sender) | {"user": user, "permissions": "0"}
        return {
            "id": press.id,
            "application_id": BOT,
            "type": 3,
            "token": press.token,
            "version": 1,
            "data": {"custom_id": press.custom_id, "component_type": 2},
            "message": self.message_json(press.message, is_quoted=True),
            "channel_id": channel.id,
            "channel": self.channel_json(channel),
            "locale": "en-US",
            "entitlements": [],
            "attachment_size_limit": self.max_file_bytes,
            **({"user": user} if channel.type == DIRECT else {"guild_id": SERVER, "member": member}),
        }

    def _body_json(self, message, is_readable):
        """The fields that a forward keeps too. The author is not among them."""
        return {
            "type": message.type,
            "content": message.content if is_readable else "",
            "attachments": [self.attachment_json(message, file) for file in message.files if is_readable],
            "components": message.components if is_readable else [],
            "embeds": [],
            "mentions": [self.user_json(user) for user in message.mentions],
            "mention_roles": re.findall(r"<@&(\d+)>", message.content) if message.author != BOT else [],
            "flags": message.flags,
            "timestamp": created(message.id),
            "edited_timestamp": message.edited and timestamp(message.edited),
        }

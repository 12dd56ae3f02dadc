"""The parts of Discord's JSON that claw reads."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

Id = Annotated[str, Meta(pattern=r"\A[0-9]{1,20}\Z")]  # it rises with time
PRIVATE_THREAD = 12  # a type of channel, as the next are
THREAD_TYPES, FORUM_TYPES = (10, 11, PRIVATE_THREAD), (15, 16)
CONTENT_INTENT = 1 << 15
READS_CONTENT = 1 << 18 | 1 << 19  # the flag of a verified application, and that of any other
_EPOCH = 1_420_070_400  # in Unix seconds; an id's upper bits count milliseconds from then


def time_of(snowflake: str) -> float:
    return _EPOCH + (int(snowflake) >> 22) / 1000


def id_at(time: float) -> int:
    return int((time - _EPOCH) * 1000) << 22


class Identified(Struct, frozen=True):
    """Anything of which only the id matters."""

    id: Id


class User(Identified, frozen=True):
    """A person or a bot."""

    username: str = ""
    global_name: str | None = None
    bot: bool = False

    @property
    def name(self) -> str:
        return self.global_name or self.username


class Application(Struct, frozen=True):
    """The bot's settings in the Developer Portal."""

    flags: int = 0
    interactions_endpoint_url: str | None = None
    bot_require_code_grant: bool = False


class Member(Struct, frozen=True):
    """A user in a server."""

    user: User


class Place(Identified, frozen=True):
    """A channel: in a server, a thread in one of those, or a private chat."""

    type: int = 0
    guild_id: Id = ""
    name: str | None = None
    parent_id: Id | None = None  # a thread's channel, or a channel's category
    owner_id: str | None = None
    last_message_id: Id | None = None


class Server(Identified, frozen=True):
    """What the API calls a guild."""

    name: str = ""
    permissions: str = "0"  # the bot's own, as bits
    channels: tuple[Place, ...] = ()
    threads: tuple[Place, ...] = ()


class Role(Identified, frozen=True):
    """A role in a server. The one that Discord makes for a bot has the tag `bot_id`."""

    tags: dict[str, object] = {}


class File(Struct, frozen=True):
    """An attachment. Its address is signed, and needs no token."""

    filename: str
    url: str
    size: int = 0
    title: str = ""  # the name without its extension, where `filename` has lost letters such as Chinese ones


class Embed(Struct, frozen=True):
    """A card, in which most other bots put all that they say."""

    title: str = ""
    description: str = ""
    fields: tuple[dict[str, object], ...] = ()


class Content(Struct, frozen=True, kw_only=True):
    """What a message says. A forward has only this much of its original."""

    content: str = ""
    attachments: tuple[File, ...] = ()
    embeds: tuple[Embed, ...] = ()
    mentions: tuple[User, ...] = ()
    flags: int = 0


class Snapshot(Struct, frozen=True):
    """A forwarded message."""

    message: Content


class Post(Content, frozen=True, kw_only=True):
    """A message."""

    id: Id
    channel_id: Id
    guild_id: Id = ""  # only the gateway gives it
    type: int = 0
    author: User = User("")  # an update that only adds an embed may have none
    edited_timestamp: Annotated[datetime, Meta(tz=True)] | None = None
    mention_roles: tuple[str, ...] = ()
    referenced_message: "Post | None" = None
    message_snapshots: tuple[Snapshot, ...] = ()

    @property
    def edited_at(self) -> float:
        return self.edited_timestamp.timestamp() if self.edited_timestamp else 0


class Edited(Post, frozen=True, kw_only=True):
    """A message that has changed in any way."""


class Deleted(Struct, frozen=True):
    """One deleted message, or several."""

    channel_id: Id
    id: Id = ""
    ids: tuple[Id, ...] = ()


class Press(Identified, frozen=True):
    """An interaction. That of a button has a `custom_id` in its data."""

    token: str
    channel_id: Id
    guild_id: Id = ""
    data: dict[str, object] = {}
    member: Member | None = None
    user: User = User("")  # in a private chat

    @property
    def author(self) -> User:
        return self.member.user if self.member else self.user


EVENTS: dict[str, type[Struct]] = {
    "GUILD_CREATE": Server,
    "MESSAGE_CREATE": Post,
    "MESSAGE_UPDATE": Edited,
    "MESSAGE_DELETE": Deleted,
    "MESSAGE_DELETE_BULK": Deleted,
    "INTERACTION_CREATE": Press,
}

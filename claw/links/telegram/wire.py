"""The parts of the Bot API's objects that claw reads. Unknown fields are ignored."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field

Date = Annotated[int, Meta(ge=0, le=2**53)]  # Unix seconds


class User(Struct, frozen=True):
    """A person or a bot."""

    id: int
    is_bot: bool = False
    username: str = ""
    first_name: str = ""
    last_name: str = ""
    can_read_all_group_messages: bool = False  # of our own bot: privacy mode is off

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip() or self.username or str(self.id)


class Chat(Struct, frozen=True):
    """A private chat, group, supergroup or channel."""

    id: int
    type: str = ""
    is_forum: bool = False
    title: str = ""
    username: str = ""

    def name(self, signature: str = "") -> str:
        """What to call it, or the admin who signed a post in its name."""
        name = self.title.strip() or self.username or str(self.id)
        return f"{name} ({signature})" if signature else name


class Entity(Struct, frozen=True):
    """A marked stretch of text, measured in UTF-16 units."""

    type: str
    offset: int
    length: int
    user: User | None = None
    url: str = ""
    language: str = ""
    unix_time: int = 0


class Media(Struct, frozen=True):
    """A file of any kind, or one size of a photo."""

    file_id: str
    file_unique_id: str = ""  # unlike `file_id`, always the same for one file
    mime_type: str = ""
    title: str = ""  # of a song
    file_name: str = ""
    file_size: int = 0
    width: int = 0
    height: int = 0


class Selection(Struct, frozen=True):
    """The API's `TextQuote`: the part of a message that a reply selects."""

    text: str = ""
    entities: tuple[Entity, ...] = ()
    position: int = 0  # in UTF-16 units, and only roughly


class Origin(Struct, frozen=True):
    """Who first sent a message: a user, a user who hides their account, a group's admin or a channel."""

    sender_user: User | None = None
    sender_user_name: str = ""
    sender_chat: Chat | None = None
    chat: Chat | None = None
    author_signature: str = ""

    @property
    def sender(self) -> str:
        """The id of whoever sent it, or nothing."""
        sender = self.sender_user or self.sender_chat or self.chat
        return str(sender.id) if sender else ""

    @property
    def name(self) -> str:
        if chat := self.sender_chat or self.chat:
            return chat.name(self.author_signature)
        return self.sender_user.name if self.sender_user else self.sender_user_name


class Contents(Struct, frozen=True, kw_only=True):
    """What a message can hold besides a text. One with neither is a notice, such as a join."""

    animation: Media | None = None
    audio: Media | None = None
    document: Media | None = None
    photo: tuple[Media, ...] = ()
    video: Media | None = None
    video_note: Media | None = None
    voice: Media | None = None
    rich_message: Any = None
    # What claw cannot read.
    checklist: Any = None
    contact: Any = None
    dice: Any = None
    game: Any = None
    giveaway: Any = None
    giveaway_winners: Any = None
    invoice: Any = None
    location: Any = None
    paid_media: Any = None
    poll: Any = None
    sticker: Any = None
    story: Any = None
    venue: Any = None


class ExternalReply(Contents, frozen=True, kw_only=True):
    """A message in another chat or topic that a post replies to. Its words come as the post's `quote`."""

    origin: Origin = Origin()


class Topic(Struct, frozen=True):
    """The API's `ForumTopicCreated`."""

    name: str = ""


class Post(Contents, frozen=True, kw_only=True):
    """A message, which the API calls `Message`."""

    message_id: int
    chat: Chat
    date: Date = 0
    edit_date: Date = 0
    author: User | None = field(default=None, name="from")
    sender_chat: Chat | None = None  # if set, `author` is a stand-in that many senders share
    author_signature: str = ""
    message_thread_id: int = 0
    is_topic_message: bool = False
    text: str = ""
    entities: tuple[Entity, ...] = ()
    caption: str = ""
    caption_entities: tuple[Entity, ...] = ()
    media_group_id: str = ""
    reply_to_message: "Post | None" = None
    external_reply: ExternalReply | None = None
    quote: Selection | None = None
    forward_origin: Origin | None = None
    forum_topic_created: Topic | None = None

    @property
    def place(self) -> tuple[int, int]:
        """Its chat and its number, which together tell it from all others."""
        return self.chat.id, self.message_id

    @property
    def sender(self) -> str:
        """The id of whoever sent it, or nothing."""
        sender = self.sender_chat or self.author
        return str(sender.id) if sender else ""

    @property
    def sender_name(self) -> str:
        if self.sender_chat:
            return self.sender_chat.name(self.author_signature)
        return self.author.name if self.author else ""

    @property
    def topic_title(self) -> str:
        """Empty for a reply, which points at its own message and not at the topic's creation."""
        topic = self.reply_to_message and self.reply_to_message.forum_topic_created
        return topic.name if topic else ""

    @property
    def replied_to(self) -> "Post | None":
        """In a topic, a post that answers nothing still points at the notice of the topic's creation."""
        earlier = self.reply_to_message
        return earlier if earlier and earlier.forum_topic_created is None else None


class Press(Struct, frozen=True):
    """A press of a button, which the API calls `CallbackQuery`."""

    id: str
    author: User = field(name="from")
    message: Post | None = None
    data: str = ""


class DraftStop(Struct, frozen=True):
    """A press of a draft's Stop button, which the API calls `MessageGenerationStopped`."""

    chat: Chat
    draft_id: int | str  # the server writes some of its 64-bit numbers as text
    message_thread_id: int = 0


class Update(Struct, frozen=True):
    """One event that a poll returns."""

    update_id: int
    message: Post | None = None
    edited_message: Post | None = None
    callback_query: Press | None = None
    stopped_message_generation: DraftStop | None = None

    @property
    def post(self) -> Post | None:
        return self.message or self.edited_message


class Sent(Struct, frozen=True):
    """The API's answer to a new message."""

    message_id: int


class Member(Struct, frozen=True):
    """The API's `ChatMember`."""

    status: str = ""


class FileInfo(Struct, frozen=True):
    """The API's `File`."""

    file_path: str = ""


class Webhook(Struct, frozen=True):
    """The API's `WebhookInfo`."""

    url: str = ""

"""The seam between claw and an IM."""

from collections.abc import Sequence
from typing import Literal, NoReturn, Protocol, runtime_checkable

from msgspec import Struct

from claw.core.errors import ClawError
from claw.core.inbound import Inbound, Message
from claw.core.keys import ChatKey, MessageRef
from claw.core.outbound import Outbound, Slice


class LinkError(ClawError):
    """Why a link is not connected. The text is logged: it holds no id, URL or token.

    `chinese` says the same for the web page. Without it, the page introduces the English in Chinese.
    """

    def __init__(self, *args: object, chinese: str = "") -> None:
        super().__init__(*args)
        self.chinese = chinese


class LinkDown(LinkError):
    """The connection failed, and a new one may work."""


class LinkStopped(LinkError):
    """Reconnecting would be useless or harmful."""


class SendLater(Exception):
    """The item was not confirmed, and trying again may work."""

    def __init__(self, code: int = 0, *, after: float | None = None, is_unsent: bool = False) -> None:
        self.code = code
        self.after = after  # seconds, when the service says how long; every send to that chat then waits
        self.is_unsent = is_unsent  # it surely did not arrive, so the try costs nothing of a `Ration`


class SendHeld(SendLater):
    """The service takes nothing more for this chat until someone there writes. Only for a `Ration`."""

    def __init__(self, code: int = 0) -> None:
        super().__init__(code, is_unsent=True)


class SendRefused(Exception):
    """The service will never take this item."""

    def __init__(self, code: int = 0) -> None:
        self.code = code


class SendTooLong(SendRefused):
    """The service found a `Text` too long after all. The outbox cuts it smaller, and sends the pieces."""


class SendScreened(SendRefused):
    """The service objects to some words in the item. The outbox cuts a `Text` once, so the rest arrives."""


class Ration(Struct, frozen=True, kw_only=True):
    """What a service lets a bot send to a chat after each message from there. The outbox holds the rest.

    With neither limit, the outbox holds a chat's items only once the link has raised `SendHeld`.
    """

    messages: int | None = None  # each `send` of a durable item must then be one message
    window: float | None = None  # seconds


class Abilities(Struct, frozen=True, kw_only=True):
    """What a link can do. Nothing else tells one link from another."""

    sends_per_second: int | None = None  # the service's limit on sends of all kinds together
    chat_gap: float = 0.0  # seconds that sends to one private chat must average; its topics count together
    group_gap: float = 0.0  # the same for a group
    preview_every: float | None = None  # least seconds between previews; None: no `Progress`, no `Ended`
    group_preview_every: float | None = None  # where groups need a slower one
    edits_previews: bool = False  # a preview is a message apart: `Ended` only removes it, after the answer
    # Seconds after which a private chat's latest `Progress` comes again, for a link whose previews fade.
    private_preview_repeat: float | None = None
    wants_keys: bool = False  # each `Text` and `File` gets a `key`, for a service that drops repeats
    shows_place: bool = False  # a waiting prompt gets a `Progress` instead of a notice
    buttons: bool = False  # it shows a `Question`; other links get a `Text` that says what to type
    # Where an optional question keeps its buttons. Elsewhere the link sends it as a text of its own.
    offers_in: Literal["all_chats", "private_chats", "no_chats"] = "all_chats"
    takes_any_length: bool = False  # no text is split, so `Link.split` is not asked
    private_files: bool = False  # only the chat can open a file, so a very long answer may go as one
    sends_apart: bool = False  # what a person sends at once comes as several messages, so claw waits for them
    hides_edits: bool = False  # no `Edit` comes, so a message that has waited is read again before it runs
    shows_columns: bool = False  # it can put the `columns` of a `Question` or a `Progress` side by side
    groups_replies: bool = False  # it shows each reply under its message, so every one names that message
    threads_replies: bool = False  # replies go in their message's thread, so questions name one too
    # Its topics are reply threads, often one for each task. They start with their chat's choices, share its
    # access level, and are stopped from it.
    topics_follow_chat: bool = False
    opens_threads: bool = False  # the link itself takes `/thread`, so `/help` lists it
    # What the bot tells people to type before a command, where the service's app keeps "/" for itself.
    command_prefix: Literal["/", "!"] = "/"
    ration: Ration | None = None  # for a service that limits a bot's replies

    def preview_pause(self, chat: ChatKey) -> float | None:
        if self.preview_every is None or chat.kind == "private":
            return self.preview_every
        return self.group_preview_every or self.preview_every


class Port(Protocol):
    """What claw offers a link."""

    def connected(self) -> None:
        """Say that `Link.send` works from now until `Link.serve` ends."""

    async def hand_on(self, event: Inbound) -> None:
        """Return once the event's id is on disk; only then acknowledge it or move a cursor past it.

        A repeat is harmless. This may wait, so a socket's reader leaves it to another task.
        """

    def allows(self, user: str) -> bool:
        """Whether this user may use claw, or answer its approvals. A stranger is worth no lookup.

        Hand a stranger's events on all the same: the gate alone decides.
        """

    def awaits_pairing(self) -> bool:
        """Whether a pairing code is waiting to be used, so that a stranger needs a way to reach the bot."""

    def listens(self, chat: ChatKey) -> bool:
        """Whether allowed users need no mention in this group. The link still sets `addressed` truthfully."""

    def expect(self, chat: ChatKey, sender: str) -> None:
        """Say that a message has come which takes a moment to read, such as an album.

        What that sender sent just before then waits for it, for a few seconds at most.
        """

    def recall(self, name: str) -> str | None:
        """Read back a note that this account kept, such as a cursor."""

    def remember(self, name: str, value: str) -> None:
        """Keep a note across restarts."""


class Link(Protocol):
    """One IM account. The link actor does the reconnecting, and the outbox the pacing and retrying."""

    @property
    def abilities(self) -> Abilities: ...

    async def serve(self, port: Port) -> NoReturn:
        """Open one connection and serve it until it raises `LinkDown` or `LinkStopped`."""

    def split(self, markdown: str) -> list[str]:
        """Cut a text into parts that each fit in one message."""

    async def send(self, chat: ChatKey, item: Outbound) -> Sequence[Slice] | None:
        """Return once the service has the item, or raise `SendLater` or `SendRefused`, in bounded time.

        Calls overlap, even for one chat. An ephemeral item that the service cannot show is skipped.
        Of an item that takes several messages, send the first and return the rest, for the outbox to pace.
        """


@runtime_checkable
class RenewsToken(Protocol):
    """A link that gets itself a new token when the old one expires, and saves it in the config file."""

    @property
    def token(self) -> str:
        """The one in use. Finding it in the file is no reason to connect again."""


@runtime_checkable
class KnowsReplyWindows(Protocol):
    """A link with a `Ration`, whose chats differ in how long the bot may reply."""

    def reply_window(self, chat: ChatKey) -> float | None:
        """In place of `Ration.window`: seconds from the chat's latest message, or None for no limit."""


@runtime_checkable
class KeepsCopies(Protocol):
    """A link whose service can show an earlier message again, so that claw need not store its words."""

    async def fetch_copy(self, chat: ChatKey, ref: MessageRef, source: str) -> Message | None:
        """The message as it reads now, or None if it was deleted. Raises `ClawError`, in bounded time."""


@runtime_checkable
class LooksUpNames(Protocol):
    """A link whose messages lack names that its service gives on request. claw asks only for a question.

    Each method returns in bounded time, with an empty name if there is none to be had.
    """

    async def name_of(self, user: str) -> str: ...

    async def title_of(self, group: ChatKey) -> str: ...

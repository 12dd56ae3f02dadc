"""The sender that links share: it turns the outbox's items into a service's messages.

A link brings a `MessageApi`, which knows the wire format, and a `ChatApiError`, which knows what the
service's errors mean. The sender does the rest:

- A preview is one message that is edited, and deleted once the answer has arrived as new messages.
- A question's message is edited to show its outcome. If it cannot be, the outcome follows as a new message.
- Rejected markup goes again as plain text, and a rejected picture as a file.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

import trio
from msgspec import Struct
from msgspec.structs import replace

from claw.core.errors import ClawError
from claw.core.keys import ChatKey, MessageRef
from claw.core.link import SendLater, SendRefused
from claw.core.outbound import Button, Ended, File, Outbound, Progress, Question, Settled, Text, Typing
from claw.core.recent import Recent
from claw.delivery.buttons import with_long_labels
from claw.delivery.offload import offload
from claw.delivery.previews import preview_markdown, tail
from claw.net.errors import NetError, NotConnected
from claw.net.http import Upload

PATIENT_TRIES = 3  # of a request that meets a rate limit
MAX_PATIENCE = 120.0  # seconds between them
MAX_PREVIEW_WAIT = 20.0  # seconds; a preview that would have to wait longer for its turn is skipped

T = TypeVar("T")
MessageId = TypeVar("MessageId")
PreviewButtons = Callable[[ChatKey], tuple[Button, ...]]  # for the preview that a chat is to be shown


class ChatApiError(ClawError, ABC):
    """A service's answer that says no. Its text is a clause that is safe to log."""

    @abstractmethod
    def for_outbox(self) -> SendLater | SendRefused:
        """What the outbox should do with an item that met this error."""

    @property
    def is_temporary(self) -> bool:
        """Whether the same request may well work later, so that no fallback should take its place."""
        return isinstance(self.for_outbox(), SendLater)

    @property
    def wait(self) -> float | None:
        """The seconds that a rate limit asks for. None for any other error."""
        advice = self.for_outbox()
        return advice.after if isinstance(advice, SendLater) else None

    @property
    def is_bad_token(self) -> bool:
        """Whether the service has rejected the bot's credentials."""
        return False


class FormatRejected(SendRefused):
    """The service rejected a message's markup, or a file as a picture. A plainer form may still go."""


class Draft(Struct, frozen=True):
    """One message for a `MessageApi` to write."""

    markdown: str
    reply_to: MessageRef | None = None  # may be a button press, which no service can quote
    key: str = ""  # the same at every try, for a service that drops repeats; empty if there is none
    buttons: tuple[Button, ...] = ()
    is_preview: bool = False  # it will be edited, and should notify nobody
    is_plain: bool = False  # send the Markdown as it was written; never raise `FormatRejected`
    subject: str = ""  # the id of the prompt that it previews or answers, if the outbox says


class MessageApi(ABC, Generic[MessageId]):
    """A service's calls for writing to a chat. Each raises `ChatApiError` or `NetError`, in bounded time."""

    picture_types: frozenset[str] = frozenset()  # the media types that it shows inline
    max_picture_bytes = 10 * 10**6
    max_preview_bytes = 3000  # of Markdown as UTF-8
    plain_is_editable = True  # False if a plain message can neither be edited nor have buttons
    preview_gap = 0.0  # seconds between edits of previews, where all chats share one limit on edits
    # `Link.split`, for a service whose messages are so short that a question or a preview may not fit in one.
    split: Callable[[str], list[str]] | None = None

    @property
    def spares_previews(self) -> bool:
        """Whether calls are too scarce just now to spend any on a preview."""
        return False

    def place_for(self, chat: ChatKey, message: str) -> ChatKey:
        """Where to reply to the message with this id, which is empty for an item that is about none."""
        return chat

    @abstractmethod
    async def post(self, chat: ChatKey, draft: Draft) -> MessageId:
        """Send a new message. May raise `FormatRejected`."""

    async def edit(self, chat: ChatKey, message: MessageId, draft: Draft) -> None:
        """Replace a message's text. A draft without buttons takes them away. May raise `FormatRejected`.

        Only previews and buttons need this and `delete`.
        """
        raise NotImplementedError

    async def delete(self, chat: ChatKey, message: MessageId) -> None:
        """Delete a message of ours."""
        raise NotImplementedError

    @abstractmethod
    async def post_file(self, chat: ChatKey, upload: Upload, key: str, *, as_picture: bool) -> None:
        """Send a file. For a picture it may raise `FormatRejected`."""

    async def remove_buttons(self, chat: ChatKey, message: MessageId) -> None:
        """Take the buttons from a message that cannot be edited, if the service has a call for that."""

    async def show_typing(self, chat: ChatKey) -> None:
        """Show the typing indicator, if the service has one."""


class Sender(Generic[MessageId]):
    """The `send` of a link. If that has previews, it `edits_previews`.

    It outlives connections, so a preview or a question can still be edited after one is lost. It does not
    outlive claw, and it remembers 1,024 of each: a message that it has forgotten stays as it is in the chat.
    """

    def __init__(self, api: MessageApi[MessageId], preview_buttons: PreviewButtons = lambda _: ()) -> None:
        self._api = api
        self._preview_buttons = preview_buttons
        # By the id of the prompt: the preview's message, and the Markdown that it shows.
        self._previews = Recent[tuple[ChatKey, str], tuple[MessageId, str]]()
        self._questions = Recent[str, MessageId]()  # the message that shows each, until it is settled
        self._next_preview_edit = -math.inf  # Trio's time

    async def send(self, chat: ChatKey, item: Outbound) -> None:
        """Works as `Link.send` does. An item of a kind that these services cannot show is skipped."""
        chat = self._api.place_for(chat, _subject_of(item))
        with _raising_for_outbox():
            match item:
                case Text():
                    await self._post(chat, Draft(item.markdown, item.reply_to, item.key, subject=item.ends))
                case File():
                    await self._post_file(chat, item)
                case Question():
                    await self._ask(chat, item)
                case Settled():
                    await self._settle(chat, item)
                case Progress():
                    await self._show_preview(chat, item)
                case Ended():
                    await self._delete_preview(chat, item)
                case Typing():
                    await self._api.show_typing(chat)

    async def preview_of(self, progress: Progress) -> str:
        """A preview's Markdown, or nothing if there is nothing to show yet."""
        room = self._api.max_preview_bytes
        markdown = await offload(lambda _: preview_markdown(progress, room), progress.text)
        while len(await self._parts_of(markdown)) > 1:
            markdown = tail(markdown, len(markdown.encode()) * 3 // 4)
        return markdown

    async def _parts_of(self, markdown: str) -> list[str]:
        return (self._api.split and await offload(self._api.split, markdown)) or [markdown]

    async def _post(self, chat: ChatKey, draft: Draft) -> MessageId | None:
        """Return the new message's id, or None if the message cannot be edited."""
        try:
            return await self._api.post(chat, draft)
        except FormatRejected:
            if draft.is_preview and not self._api.plain_is_editable:
                raise
        if self._api.plain_is_editable:
            return await self._api.post(chat, replace(draft, is_plain=True))
        commands = "".join(f"\n\n{button.label}: {button.command}" for button in draft.buttons)
        typed = replace(draft, markdown=draft.markdown + commands, buttons=(), is_plain=True)
        await self._api.post(chat, typed)
        return None

    async def _edit(self, chat: ChatKey, message: MessageId, draft: Draft) -> None:
        try:
            await self._api.edit(chat, message, draft)
        except FormatRejected:
            await self._api.edit(chat, message, replace(draft, is_plain=True))

    async def _post_file(self, chat: ChatKey, file: File) -> None:
        is_picture = file.media_type in self._api.picture_types and file.size <= self._api.max_picture_bytes
        async with await trio.open_file(file.path, "rb") as opened:
            upload = file.name, opened.wrapped, file.media_type  # each request reads it from its start
            try:
                await self._api.post_file(chat, upload, file.key, as_picture=is_picture)
            except FormatRejected:  # a long screenshot, say, is still good as a file
                await self._api.post_file(chat, upload, file.key, as_picture=False)

    async def _ask(self, chat: ChatKey, question: Question) -> None:
        *earlier, last = await self._parts_of(with_long_labels(question))
        for number, part in enumerate(earlier):
            await self._post(chat, Draft(part, key=f"{question.id}:{number}"))
        draft = Draft(last, question.reply_to, question.id, question.buttons)
        if (message := await self._post(chat, draft)) is not None:
            self._questions[question.id] = message

    async def _settle(self, chat: ChatKey, settled: Settled) -> None:
        message = self._questions.get(settled.id)
        is_shown = message is not None and await self._show_outcome(chat, message, settled)
        if not (is_shown or settled.optional):
            await self._post(chat, Draft(settled.outcome, key=f"{settled.id}:settled"))
        self._questions.pop(settled.id, None)

    async def _show_outcome(self, chat: ChatKey, message: MessageId, settled: Settled) -> bool:
        """Put the outcome in the question's own message. False if that cannot be edited."""
        if len(await self._parts_of(markdown := f"{settled.markdown}\n\n{settled.outcome}")) == 1:
            with ignoring_final_errors():
                await self._edit(chat, message, Draft(markdown))
                return True
        with ignoring_final_errors():
            await self._api.remove_buttons(chat, message)
        return False

    async def _show_preview(self, chat: ChatKey, progress: Progress) -> None:
        if self._api.spares_previews or not (markdown := await self.preview_of(progress)):
            return
        prompt = progress.ref
        quoted = None if chat.kind == "private" else prompt  # a group needs to see whose it is
        key, buttons = f"{prompt.id}:preview", self._preview_buttons(chat)
        draft = Draft(markdown, quoted, key, buttons, is_preview=True, subject=prompt.id)
        message, shown = self._previews.get((chat, prompt.id), (None, ""))
        if message is None:
            message = await self._post(chat, draft)
        elif markdown != shown and not await self._edit_preview(chat, message, draft):
            return
        if message is not None:
            self._previews[chat, prompt.id] = message, markdown

    async def _edit_preview(self, chat: ChatKey, message: MessageId, draft: Draft) -> bool:
        """Under a shared limit, chats take turns, and a refusal holds only previews. False if skipped."""
        if not (gap := self._api.preview_gap):
            await self._edit(chat, message, draft)
            return True
        turn = max(self._next_preview_edit, now := trio.current_time())
        if turn - now > MAX_PREVIEW_WAIT:
            return False
        self._next_preview_edit = turn + gap
        await trio.sleep_until(turn)
        try:
            await self._edit(chat, message, draft)
        except ChatApiError as error:
            if (wait := error.wait) is None:
                raise
            self._next_preview_edit = max(self._next_preview_edit, trio.current_time() + wait)
            return False
        return True

    async def _delete_preview(self, chat: ChatKey, ended: Ended) -> None:
        if preview := self._previews.get((chat, ended.ref.id)):
            with ignoring_final_errors():  # someone has deleted it, or it must stay: no retry would help
                await self._api.delete(chat, preview[0])
            self._previews.pop((chat, ended.ref.id), None)


def _subject_of(item: Outbound) -> str:
    """The id of the message that an item is for, if it says."""
    match item:
        case Text(reply_to=MessageRef() as ref) | Question(reply_to=MessageRef() as ref):
            return ref.id
        case Text() | File():
            return item.ends or item.during
        case Progress() | Ended():
            return item.ref.id
    return ""


async def patiently(request: Callable[[], Awaitable[T]]) -> T:
    """Make a request that no outbox would repeat, and wait out a rate limit a few times."""
    for _ in range(PATIENT_TRIES - 1):
        try:
            return await request()
        except ChatApiError as error:
            if (wait := error.wait) is None:
                raise
            await trio.sleep(min(wait, MAX_PATIENCE))
    return await request()


@contextmanager
def _raising_for_outbox() -> Iterator[None]:
    try:
        yield
    except NetError as error:
        raise SendLater(is_unsent=isinstance(error, NotConnected)) from None
    except ChatApiError as error:
        raise error.for_outbox() from None


@contextmanager
def ignoring_final_errors() -> Iterator[None]:
    """Suppress an error that no retry would mend. A temporary one goes on, and the outbox tries again."""
    try:
        yield
    except ChatApiError as error:
        if error.is_temporary:
            raise

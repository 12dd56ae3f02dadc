"""Telegram's native drafts, as the start of a preview in a private chat.

A draft is a bubble that grows smoothly, with a Stop button. It vanishes after 30 seconds, or at the bot's
next message, and no call removes it. While it shows, the Android app lets its user send nothing. So a draft
is never kept alive: a longer task goes on in an edited message, where it can be steered and answered.
"""

from contextlib import suppress
from dataclasses import dataclass

import trio

from claw.core.keys import ChatKey, MessageRef
from claw.core.link import SendLater
from claw.core.outbound import STOP_TASK, Button, Ended, Outbound, Progress, Question, Settled
from claw.core.recent import Recent
from claw.links.sender import Sender
from claw.links.telegram.api import ApiError
from claw.links.telegram.events import draft_id
from claw.links.telegram.sending import TelegramMessages
from claw.net.errors import NetError

# Seconds. With `Abilities.private_preview_repeat`, the message is there before the last draft has vanished.
DRAFT_FOR = 20.0
STOP_LABEL = "⏹ /stop"  # it suits any language


@dataclass
class _Preview:
    """How far a chat's preview has come."""

    prompt: MessageRef
    drafts_until: float  # Trio time
    drafted: str = ""  # the Markdown of its last draft
    is_message: bool = False


class DraftingSender:
    """The link's `send`. It shows what it can as a draft, and leaves all else to the shared sender."""

    def __init__(self, messages: TelegramMessages) -> None:
        self._messages = messages
        self._sender = Sender(messages, self._stop_button)
        self._previews = Recent[ChatKey, _Preview]()
        self._asking = Recent[str, ChatKey]()  # where each question is that a task waits for
        self._has_drafts = True  # until the server says that it has no such method

    async def send(self, chat: ChatKey, item: Outbound) -> None:
        """Works as `Link.send` does."""
        is_private = chat.kind == "private"
        if is_private and isinstance(item, Progress) and await self._handle_as_draft(chat, item):
            return
        if isinstance(item, Settled):
            self._asking.pop(item.id, None)
        await self._sender.send(chat, item)
        if isinstance(item, Question) and not item.optional:
            self._asking[item.id] = chat
        elif isinstance(item, Ended):
            await self._end(chat, item)

    async def _handle_as_draft(self, chat: ChatKey, progress: Progress) -> bool:
        """Show, or hold back, a private chat's preview. False if it has to be a message from now on."""
        now, preview = trio.current_time(), self._previews.get(chat)
        if preview is None or preview.prompt.id != progress.ref.id:
            preview = self._previews[chat] = _Preview(progress.ref, now + DRAFT_FOR)
        if preview.is_message:
            return False
        if chat in self._asking.values():
            # A draft would block the answer, and a message would bury the question.
            await self._clear(chat)
            return True
        if self._has_drafts and now < preview.drafts_until and await self._draft(chat, progress, preview):
            return True
        preview.is_message = True
        return False

    async def _draft(self, chat: ChatKey, progress: Progress, preview: _Preview) -> bool:
        """False if Telegram will not show it."""
        markdown = await self._sender.preview_of(progress)
        if not markdown or (markdown == preview.drafted and self._messages.shows_draft(chat)):
            return True
        try:
            await self._messages.show_draft(chat, draft_id(progress.ref), markdown)
        except NetError:
            raise SendLater from None
        except ApiError as error:
            self._has_drafts &= not error.is_unknown_method
            return False
        preview.drafted = markdown
        return True

    def _stop_button(self, chat: ChatKey) -> tuple[Button, ...]:
        """The message that takes over from a draft keeps its Stop button."""
        preview = self._previews.get(chat)
        return (Button(STOP_LABEL, STOP_TASK + preview.prompt.code),) if preview and preview.drafted else ()

    async def _end(self, chat: ChatKey, ended: Ended) -> None:
        # A question that is still open, such as a roundtable's checkpoint, must not hide the next preview.
        for question in [question for question, where in self._asking.items() if where == chat]:
            del self._asking[question]
        if (preview := self._previews.get(chat)) and preview.prompt.id == ended.ref.id:
            del self._previews[chat]
            await self._clear(chat)

    async def _clear(self, chat: ChatKey) -> None:
        """Remove a draft that a message overtook on the way, or that no message followed."""
        if self._messages.shows_draft(chat):
            with suppress(ApiError, NetError):  # it vanishes by itself soon
                await self._messages.clear_draft(chat)

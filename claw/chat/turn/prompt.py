"""What a turn starts from, and the plan that is made of it."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from claw.config.settings import Project
from claw.core.files import Attachment
from claw.core.inbound import Event, Message, Quote

# "coordinator": ClawMessenger's coordinator relayed it in a person's name, so they may not be watching.
Origin = Literal["person", "coordinator"]


class Prompt(Struct, frozen=True, kw_only=True):
    """A task for an agent, wherever it came from."""

    text: str
    origin: Origin
    user: str  # whose rights it has
    event: Event  # where the reply goes: the recorded event that the turn ends
    quote: Quote | None = None
    attachments: tuple[Attachment, ...] = ()

    @classmethod
    def from_message(cls, message: Message, text: str | None = None) -> "Prompt":
        """The prompt in a chat message. `text` stands in for its own, as the argument of `/steer` does."""
        return cls(
            text=message.text if text is None else text,
            origin="coordinator" if message.relayed_by else "person",
            user=message.ref.sender,
            event=message,
            quote=message.quote,
            attachments=message.attachments,
        )

    @property
    def files(self) -> tuple[Attachment, ...]:
        """Those that it quotes, then its own."""
        return (self.quote.attachments if self.quote else ()) + self.attachments

    @property
    def has_words(self) -> bool:
        return bool(self.text.strip() or (self.quote and self.quote.text.strip()))


class Plan(Struct, frozen=True, kw_only=True):
    """All that is decided about a turn before it takes a slot."""

    text: str  # as the agent reads it, with the quote, any minutes and the paths of the files
    images: tuple[Path, ...]
    files: tuple[Path, ...]
    project: Project  # its folder and its access
    agent: str
    model: str | None
    thread: str | None
    has_minutes: bool  # they are forgotten once the turn has answered

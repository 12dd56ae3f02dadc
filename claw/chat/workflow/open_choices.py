"""What the buttons under the workflow's replies would do.

A button types only a code. What it stands for stays in memory, with the state that it was shown with, and is
taken once. After a restart the button says that it is stale, and the command shows the present state again.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from claw.core.keys import ChatKey
from claw.core.recent import Recent
from claw.texts import Phrase

if TYPE_CHECKING:
    from claw.chat.workflow.job import Work

MAX_OPEN = 300  # in all chats; the oldest go

Action = Callable[["Work"], Awaitable[None]]
Briefing = Callable[["Work"], Awaitable[str]]  # gets the folder ready, and returns a task for the agent


class Choice(NamedTuple):
    """One button. It has either an action or a briefing."""

    label: Phrase
    command: str  # the name of the command that it types, whose rules on who may use it apply
    action: Action | None = None
    briefing: Briefing | None = None


@dataclass
class Shown:
    """A question with such buttons."""

    id: str
    text: str
    folder: Path
    taken: Choice | None = None


class OpenChoices(Recent[tuple[ChatKey, str], tuple[Choice, Shown]]):
    """By chat and code."""

    def __init__(self) -> None:
        super().__init__(MAX_OPEN)

"""Emoji reactions in place of buttons, for a service that has none."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Generic, NoReturn, TypeVar

from msgspec.structs import replace

from claw.core.outbound import Button
from claw.core.recent import Recent
from claw.core.supervision import Wakeup
from claw.delivery.durable import command_row
from claw.links.sender import ChatApiError
from claw.net.errors import NetError

MAX_WAITING = 16  # questions whose reactions are yet to be added; an older one has only its legend

MessageId = TypeVar("MessageId")
_KEYCAP, _AS_EMOJI = "\u20e3", "\ufe0f"
_CONSENTS = {"once": "✅", "thread": "🔁", "deny": "❌"}
_NUMBERS = [*(f"{digit}{_AS_EMOJI}{_KEYCAP}" for digit in range(1, 10)), "🔟"]


def commands_by_emoji(buttons: Sequence[Button]) -> dict[str, str]:
    """An approval's buttons get signs, and others are numbered. Past ten, the number is plain text."""
    commands: dict[str, str] = {}
    for number, button in enumerate(buttons, 1):
        sign = _CONSENTS.get(button.consent or "")
        numeral = _NUMBERS[number - 1] if number <= len(_NUMBERS) else str(number)
        commands[sign if sign and sign not in commands else numeral] = button.command
    return commands


def with_legend(markdown: str, buttons: Sequence[Button], prefix: str) -> str:
    """A question's text, then a line for each button: its emoji, its label, and the command to type."""
    if not buttons:
        return markdown
    unnumbered = (replace(each, label=each.label.removeprefix(f"{n}. ")) for n, each in enumerate(buttons, 1))
    rows = (command_row(each, prefix).removeprefix("- ") for each in unnumbered)
    legend = map(" ".join, zip(commands_by_emoji(buttons), rows, strict=True))
    return "\n".join([markdown, "", *legend])


def chosen_command(commands: Mapping[str, str], choice: str) -> str | None:
    """The command for a reaction, or for a reply that is only an option's emoji or number."""
    return {_bare(emoji): command for emoji, command in commands.items()}.get(_bare(choice))


def _bare(choice: str) -> str:
    """Apps differ on whether an emoji has its variation selector, and keyboards on the width of a digit."""
    bare = choice.strip().replace(_AS_EMOJI, "").replace(_KEYCAP, "").replace("🔟", "10")
    return str(int(bare)) if len(bare) <= 3 and bare.isdecimal() else bare


class ReactionQueue(Generic[MessageId]):
    """The bot's own reactions to its questions, which let people answer with one tap.

    They wait for spare rate, and the newest question goes first. One that fails is left to the legend.
    """

    def __init__(self) -> None:
        self._waiting = Recent[MessageId, list[str]](MAX_WAITING)
        self._added = Wakeup()

    def add(self, question: MessageId, emoji: Iterable[str]) -> None:
        self._waiting[question] = list(emoji)
        self._added.ring()

    def drop(self, question: MessageId) -> None:
        self._waiting.pop(question, None)

    async def serve(
        self,
        react: Callable[[MessageId, str], Awaitable[object]],
        wait_for_rate: Callable[[], Awaitable[None]],
    ) -> NoReturn:
        while True:
            await wait_for_rate()
            if not self._waiting:
                await self._added.wait()
                continue
            question, emoji = list(self._waiting.items())[-1]
            try:
                await react(question, emoji[0])
            except (ChatApiError, NetError) as error:
                if isinstance(error, ChatApiError) and error.wait:
                    continue
            del emoji[0]
            if not emoji:
                self.drop(question)

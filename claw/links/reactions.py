"""Emoji reactions in place of buttons, for a service that has none."""

from collections.abc import Mapping, Sequence

from claw.core.outbound import Button, Question
from claw.delivery.durable import without_buttons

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
    rows = without_buttons(Question("", "", tuple(buttons)), prefix).strip().split("\n")
    legend = (f"{emoji} {row}" for emoji, row in zip(commands_by_emoji(buttons), rows, strict=True))
    return "\n".join([markdown, "", *legend])


def chosen_command(commands: Mapping[str, str], choice: str) -> str | None:
    """The command for a reaction, or for a reply that is only an option's emoji or number."""
    return {_bare(emoji): command for emoji, command in commands.items()}.get(_bare(choice))


def _bare(choice: str) -> str:
    """Apps differ on whether an emoji has its variation selector, and keyboards on the width of a digit."""
    bare = choice.strip().replace(_AS_EMOJI, "").replace(_KEYCAP, "").replace("🔟", "10")
    return str(int(bare)) if len(bare) <= 3 and bare.isdecimal() else bare

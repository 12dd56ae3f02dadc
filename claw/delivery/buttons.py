"""Fitting a question's buttons on a phone. Their labels may be a model's words, and always stay text."""

import math
import re
from collections.abc import Sequence

from claw.core.outbound import Button, Question
from claw.delivery.markdown import as_text
from claw.delivery.markdown_parser import is_wide

ROW_WIDTH = 32  # columns that a button of full width shows on a small phone; apps cut off the rest
PADDING = 3  # columns that a further button in a row costs
MAX_IN_ROW = 3
MAX_UNPACKED = 4  # so few get a row each, where a thumb cannot miss

_WORDS = re.compile(r"\w+")


def in_rows(buttons: Sequence[Button], max_rows: int | None = None) -> list[list[Button]]:
    """The buttons in their order. Short ones about the same thing share a row, which apps divide equally.

    Where that would take more than `max_rows`, they are spread evenly over so many.
    """
    rows: list[list[Button]] = []
    for button in buttons:
        may_share = bool(rows) and button.column == rows[-1][0].column
        if may_share and (button.column or len(buttons) > MAX_UNPACKED) and _fit_a_row([*rows[-1], button]):
            rows[-1].append(button)
        else:
            rows.append([button])
    if max_rows and len(rows) > max_rows:
        in_row = math.ceil(len(buttons) / max_rows)
        return [list(buttons[start : start + in_row]) for start in range(0, len(buttons), in_row)]
    return rows


def with_long_labels(question: Question) -> str:
    """The question's text, followed by each label that its button would cut off and the text lacks."""
    if question.optional:  # an offer follows a reply that has listed its choices
        return question.markdown
    said = _letters(question.markdown)
    labels = (button.label for button in question.buttons if _width(button.label) > ROW_WIDTH)
    rows = "\n".join(f"- {as_text(label)}" for label in labels if _letters(label) not in said)
    return f"{question.markdown}\n\n{rows}" if rows else question.markdown


def _fit_a_row(buttons: Sequence[Button]) -> bool:
    widest = max(_width(button.label) for button in buttons)
    return len(buttons) <= MAX_IN_ROW and len(buttons) * (widest + PADDING) <= ROW_WIDTH + PADDING


def _width(label: str) -> int:
    return sum(1 + is_wide(character) for character in label)


def _letters(text: str) -> str:
    """What is left without markup, escapes or an ellipsis."""
    return "".join(_WORDS.findall(text))

"""Putting what has happened in a working folder into a chat's words."""

from collections.abc import Sequence

from claw.chat.chat import Chat
from claw.delivery.markdown import code_block
from claw.texts import Say, paragraphs
from claw.workspace.git import Declined

NAMES_IN_A_ROW = 8
ROWS = 20
OUTPUT_LINES, OUTPUT_SHOWN = 20, 3_000  # the end of what a program has printed; characters


def count_changes(chat: Chat, files: int, added: int, removed: int) -> str:
    """Such as "3 files changed, +41 −18"."""
    phrase = Say.ONE_FILE_CHANGED if files == 1 else Say.FILES_CHANGED
    return chat.text(phrase, count=files, added=added, removed=removed)


def in_a_row(chat: Chat, names: Sequence[str]) -> str:
    shown, more = chat.listed(map(chat.name, names[:NAMES_IN_A_ROW])), len(names) - NAMES_IN_A_ROW
    return chat.text(Say.AND_MORE_FILES, shown=shown, count=more) if more > 0 else shown


def as_list(chat: Chat, rows: Sequence[str], count: int | None = None) -> str:
    """The first of these rows, which are Markdown already. `count` is how many there are in all."""
    more = (count or len(rows)) - len(rows[:ROWS])
    return "\n".join(
        f"- {row}" for row in [*rows[:ROWS], *[chat.text(Say.MORE_ROWS, count=more)] * (more > 0)]
    )


def names_as_list(chat: Chat, names: Sequence[str]) -> str:
    return as_list(chat, [chat.name(name) for name in names[:ROWS]], len(names))


def as_output(output: str) -> str:
    lines = [line for line in output.splitlines() if line.strip() and not line.startswith("hint:")]
    shown = "\n".join(lines[-OUTPUT_LINES:])[-OUTPUT_SHOWN:]
    return code_block(shown) if shown else ""


def explain(chat: Chat, why: Declined) -> str:
    values = {
        key: chat.name(value)
        if isinstance(value, str)
        else value
        if isinstance(value, int)
        else in_a_row(chat, value)
        for key, value in why.values.items()
    }
    cure = chat.text(why.cure) if why.cure else ""
    return paragraphs(chat.text(why.phrase, **values), cure, as_output(why.output))

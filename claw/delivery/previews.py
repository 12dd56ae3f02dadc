"""The Markdown of a preview: the end of an answer so far, the to-do list and the latest steps."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from claw.core.outbound import Ended, Progress
from claw.core.turns import Todo, ToolActivity
from claw.delivery.budget import spend
from claw.delivery.markdown import as_text
from claw.delivery.markdown_blocks import encodable
from claw.delivery.markdown_links import shorten_file_links
from claw.delivery.offload import offload

STEPS_SHOWN = 3
TODOS_SHOWN = 6
LABEL_LENGTH = 60  # characters
LOOK_BACK = 4  # this many previews' worth of text is read, since links to files shrink
_MARKS = {"running": "⏳", "done": "✓", "failed": "✗"}
_BOXES = {"pending": "☐", "running": "▸", "done": "☑"}
_FENCE = re.compile(r"^[ \t]*(`{3,}(?=[^`\n]*$)|~{3,})(.*)", re.MULTILINE)
_SEARCHED = 4_000  # characters
_CUT = "…\n\n"


def preview_markdown(progress: Progress, max_bytes: int) -> str:
    """At most `max_bytes` of UTF-8, which should be 3,000 or more. Empty if there is nothing to show yet.

    It has no wording of claw's own, and so suits any language.
    """
    steps = "\n".join(map(_step, progress.steps[-STEPS_SHOWN:]))
    below = "\n\n".join(filter(None, (_checklist(progress.todos), steps)))
    text = tail(progress.text.strip(), LOOK_BACK * max_bytes, closes=False)
    text = shorten_file_links(text, is_growing=True)
    text = tail(text, max_bytes - len(below.encode()) - len("\n\n"))
    return "\n\n".join(filter(None, (text, below)))


def with_checklist(progress: Progress) -> Progress:
    """The to-do list put below the text, for a link that streams the whole text and knows no such list."""
    if not progress.todos:
        return progress
    text = progress.text.rstrip()
    closing = f"\n{fence}" if (fence := _open_fence(text)) else ""
    return replace(progress, text="\n\n".join(filter(None, (text + closing, _checklist(progress.todos)))))


async def with_short_links(item: Progress | Ended) -> Progress | Ended:
    """The item with its links to files shortened, for a link that streams the whole text as Markdown."""
    if isinstance(item, Ended):
        return replace(item, markdown=await offload(shorten_file_links, item.markdown))
    return replace(item, text=await offload(partial(shorten_file_links, is_growing=True), item.text))


def _step(step: ToolActivity) -> str:
    label = " ".join(step.label.replace("`", "'").split()) or step.kind
    return f"- {_MARKS[step.status]} `{_clipped(label)}`"


def _checklist(todos: Sequence[Todo]) -> str:
    """How many are done, and the items around the one in hand."""
    if not todos:
        return ""
    statuses = [todo.status for todo in todos]
    current = next((statuses.index(each) for each in ("running", "pending") if each in statuses), len(todos))
    start = max(0, min(current - 2, len(todos) - TODOS_SHOWN))
    shown = todos[start : start + TODOS_SHOWN]
    rows = (f"- {_BOXES[todo.status]} {as_text(_clipped(todo.text))}" for todo in shown)
    return "\n".join([f"**{statuses.count('done')}/{len(todos)}**", *rows])


def _clipped(label: str) -> str:
    return encodable(label[:LABEL_LENGTH]) + "…" * (len(label) > LABEL_LENGTH)


def tail(text: str, room: int, *, closes: bool = True) -> str:
    """The end of a text, in `room` bytes.

    A code block that the cut falls in is opened again. With `closes`, one that is still open is closed.
    """
    closing = f"\n{fence}" if closes and (fence := _open_fence(text)) else ""
    if len((text + closing).encode()) <= room:
        return text + closing
    longest = max((len(marks) for marks, _ in _fences(text)), default=0)
    room -= len(_CUT.encode()) + len(closing) + longest + 1
    if room <= 0:
        return ""
    kept = text.encode()[-room:].decode(errors="ignore")
    kept = kept.partition("\n")[2] or kept  # from the start of a line, if there is one
    opening = f"{fence}\n" if (fence := _open_fence(text[: len(text) - len(kept)])) else ""
    return _CUT + opening + kept + closing


def _fences(text: str) -> Iterator[tuple[str, str]]:
    """The marks of each line that may be a fence, and what follows them.

    One search of a whole long text would hold the GIL too long, so each takes some lines.
    """
    start = 0
    while start < len(text):
        end = text.find("\n", start + _SEARCHED) + 1 or len(text)
        spend((end - start) / 100)
        yield from _FENCE.findall(text, start, end)
        start = end


def _open_fence(text: str) -> str:
    """The fence of the code block that is open at the end of the text, or nothing."""
    fence = ""
    for marks, rest in _fences(text):
        if not fence:
            fence = marks
        elif marks.startswith(fence) and not rest.strip():
            fence = ""
    return fence

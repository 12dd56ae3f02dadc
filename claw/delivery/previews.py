"""A turn's preview as one message that is edited, and removed once the answer has arrived."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Generic, TypeVar

from claw.core.keys import ChatKey, MessageRef
from claw.core.link import SendRefused
from claw.core.outbound import Ended, Progress
from claw.core.recent import Recent
from claw.core.turns import ToolActivity

STEPS_SHOWN = 3
LABEL_LENGTH = 60  # characters
_MARKS = {"running": "⏳", "done": "✓", "failed": "✗"}
_FENCE = re.compile(r"^[ \t]*(`{3,}(?=[^`\n]*$)|~{3,})(.*)", re.MULTILINE)
_CUT = "…\n\n"

Id = TypeVar("Id")


class EditedPreviews(Generic[Id]):
    """For a link that `edits_previews`. The callables raise as `Link.send` does.

    `max_bytes` bounds the Markdown as UTF-8, and should be 1,000 or more.
    """

    def __init__(
        self,
        start: Callable[[ChatKey, MessageRef, str], Awaitable[Id]],
        edit: Callable[[ChatKey, Id, str], Awaitable[object]],
        remove: Callable[[ChatKey, Id], Awaitable[object]],
        *,
        max_bytes: int = 3000,
    ) -> None:
        self._start = start
        self._edit = edit
        self._remove = remove
        self._max_bytes = max_bytes
        self._shown: Recent[tuple[ChatKey, str], tuple[Id, str]] = Recent()

    async def show(self, chat: ChatKey, progress: Progress) -> None:
        if not (markdown := worded(progress, self._max_bytes)):
            return
        key = chat, progress.ref.id
        if (shown := self._shown.get(key)) is None:
            self._shown[key] = (await self._start(chat, progress.ref, markdown), markdown)
        elif markdown != shown[1]:
            await self._edit(chat, shown[0], markdown)
            self._shown[key] = (shown[0], markdown)

    async def end(self, chat: ChatKey, ended: Ended) -> None:
        key = chat, ended.ref.id
        if (shown := self._shown.get(key)) is not None:
            with suppress(SendRefused):  # someone has deleted it
                await self._remove(chat, shown[0])
            self._shown.pop(key, None)


def worded(progress: Progress, max_bytes: int) -> str:
    """The end of the text, then the latest steps. It has no words of claw's, and so suits any language."""
    steps = "\n".join(map(_step, progress.steps[-STEPS_SHOWN:]))
    text = _tail(progress.text.strip(), max_bytes - len(steps.encode()) - len("\n\n"))
    return "\n\n".join(filter(None, (text, steps)))


def _step(step: ToolActivity) -> str:
    label = " ".join(step.label.replace("`", "'").split()) or step.kind
    return f"- {_MARKS[step.status]} `{label[:LABEL_LENGTH]}{'…' * (len(label) > LABEL_LENGTH)}`"


def _tail(text: str, room: int) -> str:
    """A code block that the cut falls in is opened again, and one that is still being written is closed."""
    closing = f"\n{fence}" if (fence := _open_fence(text)) else ""
    if len((text + closing).encode()) <= room:
        return text + closing
    longest = max((len(found[1]) for found in _FENCE.finditer(text)), default=0)
    room -= len(_CUT.encode()) + len(closing) + longest + 1
    if room <= 0:
        return ""
    kept = text.encode()[-room:].decode(errors="ignore")
    kept = kept.partition("\n")[2] or kept  # from the start of a line, if there is one
    opening = f"{fence}\n" if (fence := _open_fence(text[: len(text) - len(kept)])) else ""
    return _CUT + opening + kept + closing


def _open_fence(text: str) -> str:
    fence = ""
    for marks, rest in _FENCE.findall(text):
        if not fence:
            fence = marks
        elif marks.startswith(fence) and not rest.strip():
            fence = ""
    return fence

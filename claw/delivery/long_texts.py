"""A text that would take many messages, as one message and a file.

The message shows how the text begins and how it ends, since an answer's conclusion comes last.
"""

import time
from collections.abc import Callable
from functools import partial

from msgspec import Struct

from claw.core.files import Files
from claw.core.keys import ChatKey
from claw.core.outbound import File
from claw.delivery.markdown import split_markdown
from claw.delivery.offload import offload
from claw.delivery.previews import tail
from claw.texts import Language, Say

MAX_MESSAGES = 5  # a text that takes more is long
MAX_RATIONED = 2  # the same where messages are rationed: as many as the excerpt and the file take
FIRST_LOOK = 30_000  # characters that are split first, to see whether a text is long
OPENING = 1_200  # characters, at most
ENDING = 2_000  # bytes, at most


class LongTexts(Struct, frozen=True):
    """Makes the message and the file that stand in for a long text."""

    files: Files
    language_of: Callable[[ChatKey], Language]

    async def excerpt(self, chat: ChatKey, markdown: str, first_part: str, name: str, share: float) -> str:
        """The text's opening, a note that names the file, and its ending, in a share of their usual room."""
        limit = int(OPENING * share)
        opening, *_ = await offload(partial(split_markdown, limit=limit, measure=len), first_part)
        room = min(int(ENDING * share), len(markdown) // MAX_MESSAGES)  # less if messages are very short
        ending = await offload(partial(tail, room=room), markdown.rstrip())
        return f"{opening}\n\n{Say.WHOLE_IN_FILE.text(self.language_of(chat), name=name)}\n\n{ending}"

    async def stage(self, name: str, markdown: str) -> File:
        """Without the byte order mark, a phone guesses the encoding, and garbles Chinese."""
        return await self.files.stage_bytes(name, markdown.encode("utf-8-sig"))

    def file_failed(self, chat: ChatKey, command_prefix: str) -> str:
        return Say.WHOLE_FOLLOWS.with_prefix(command_prefix).text(self.language_of(chat))


def file_name() -> str:
    """Every phone can show a `.txt` file, which is not so for `.md`."""
    return time.strftime("reply-%Y%m%d-%H%M%S.txt", time.localtime(time.time()))


async def first_parts(split: Callable[[str], list[str]], markdown: str) -> list[str]:
    """All of a text's parts if they are at most `MAX_MESSAGES`. Otherwise more than that, from its start."""
    length = FIRST_LOOK
    while len(parts := await offload(split, markdown[:length])) <= MAX_MESSAGES and length < len(markdown):
        length *= 5
    return parts

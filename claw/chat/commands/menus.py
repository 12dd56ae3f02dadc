"""What the commands that list choices share: a reply with buttons, and the keys that those buttons type."""

import hashlib
import re
from collections.abc import Sequence

from claw.chat.chat import one_line
from claw.chat.commands.job import Call
from claw.chat.questions import new_id
from claw.core.outbound import Button, Ending
from claw.texts import paragraphs

MAX_LABEL = 48  # characters
KEY_ROOM = 52  # bytes of a button's command that are left after the command's name

_PLAIN = re.compile(r"\w(?:[\w./:-]*\w)?")


def digest(name: str) -> str:
    """A short word that stands for a name of any length and any characters."""
    return "~" + hashlib.sha256(name.encode(errors="replace")).hexdigest()[:10]


def key_for(name: str, room: int = KEY_ROOM) -> str:
    """What a button types for a name: the name itself if that is plain and fits, or else its digest.

    Some apps show a button as a command to type, so a digest is the last resort.
    """
    return name if _PLAIN.fullmatch(name) and len(name.encode()) <= room else digest(name)


def is_key_for(typed: str, name: str) -> bool:
    return typed == name or (typed.startswith("~") and typed == digest(name))


def button(label: str, command: str, *, is_current: bool = False) -> Button:
    return Button("✓ " * is_current + (one_line(label, MAX_LABEL) or "…"), command)


def reply_with_menu(
    call: Call,
    parts: Sequence[str],
    *menus: tuple[str, Sequence[Button]],
    urgent: bool,
    ending: Ending = "answered",
) -> None:
    """End a command with its whole text, which scripts read. Each menu, a question and its buttons, follows.

    The reply is `urgent` for a command that did not wait in the queue.
    """
    chat, text = call.chat, paragraphs(*parts)
    if chat.end(call.message, ending, text, urgent=urgent) and chat.shows_offers:
        for asked, buttons in menus:
            if buttons:
                chat.post(chat.offer(new_id(), asked, buttons), urgent=urgent)

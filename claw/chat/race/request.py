"""Telling `/race pick 2` and its like from a task. Nothing here does I/O."""

import re
from typing import Literal, NamedTuple

from claw.core.width import ordinary_width

NONE = ("none", "no", "nobody", "0", "无", "不选", "都不选", "都不要")

_VERB = re.compile(
    r"(?:(?P<pick>pick|choose|选择|选|采用)|diff|差异)(?:(?:\s++|(?<![a-z])|(?=[#\d]))(?P<who>\S+))?"
    r"(?:\s++~(?P<race>[0-9a-f]{8})\b)?(?:\s++(?P<rest>.+))?",
    re.IGNORECASE | re.DOTALL,
)
# Whoever types just one of these asks about a race, and must not start one.
_ABOUT = re.compile(r"#?\d+|status|show|list|results?|help|stop|cancel|none|状态|结果|帮助|停止|取消", re.I)
_LONGEST = 300  # characters; anything longer is a task


class Request(NamedTuple):
    """A command about the chat's race."""

    verb: Literal["pick", "diff", "show"]
    who: str = ""  # an entrant's number or name, or one of `NONE`
    race: str = ""  # its id, if a button sent it
    rest: str = ""


def read_request(argument: str) -> Request | None:
    """None if the argument is a task, such as "pick a better name"."""
    if len(argument) > _LONGEST:
        return None
    typed = ordinary_width(argument).strip(" .。!")
    if _ABOUT.fullmatch(typed):
        return Request("show")
    if (found := _VERB.fullmatch(typed)) is None:
        return None
    who, rest = (found["who"] or "").strip("#<>`号").lower(), found["rest"] or ""
    if not (who.isdecimal() or who in NONE) and (rest or not who.isascii()):
        return None
    return Request("pick" if found["pick"] else "diff", who, found["race"] or "", rest)

"""Telling `/race pick 2` and its like from a task. Nothing here does I/O."""

import re
from typing import Literal, NamedTuple

from claw.core.width import ordinary_width

NONE = ("none", "no", "nobody", "0", "无", "不选", "都不选", "都不要")

_VERB = re.compile(
    r"(?:(?P<pick>pick|choose|选择|选|采用|apply(?=\W*\d+$))|diff|差异)"
    r"(?:(?:\s++|(?<![a-z])|(?=[#\d]))(?P<who>\S+))?(?:\s++~(?P<race>[0-9a-f]{8})\b)?(?:\s++(?P<rest>.+))?",
    re.IGNORECASE | re.DOTALL,
)
_CHINESE_NUMBER = re.compile(r"第?\s*([1-6一二三四五六])\s*[号个]$")
_DISCARD = re.compile(r"discard( all)?|全部放弃|放弃|不选|都不选|都不要", re.IGNORECASE)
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
    typed = _CHINESE_NUMBER.sub(_as_digit, ordinary_width(argument).strip(" .。!"))
    if _ABOUT.fullmatch(typed):
        return Request("show")
    if _DISCARD.fullmatch(typed):
        return Request("pick", NONE[0])
    if (found := _VERB.fullmatch(typed)) is None:
        return None
    who, rest = (found["who"] or "").strip("#<>`").lower(), found["rest"] or ""
    if who.isdecimal():
        is_task = not found["race"] and len(rest.split()) > 2  # as in "diff 2 files and merge them"
    else:
        is_task = bool(rest) or not (who.isascii() or who in NONE)
    return None if is_task else Request("pick" if found["pick"] else "diff", who, found["race"] or "", rest)


def _as_digit(number: re.Match[str]) -> str:
    return number[1].translate(str.maketrans("一二三四五六", "123456"))

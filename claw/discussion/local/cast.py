"""Gives each seat a name and a role of its own."""

from collections.abc import Sequence
from typing import NamedTuple

from claw.config.file import folded
from claw.core.roundtable import SeatSpec, Speaker
from claw.core.turns import BUILTIN
from claw.discussion.local.record import Member
from claw.discussion.prompts import Language
from claw.discussion.values import well_formed


class _Role(NamedTuple):
    english: str
    chinese: str
    instructions: str


_ROLES = (
    _Role("Architect", "架构师", "Propose a concrete approach, and say how it fits what exists."),
    _Role("Skeptic", "质疑者", "Look for what is wrong or unproven, and give the case in which it fails."),
    _Role("Pragmatist", "务实派", "Weigh cost against benefit, and find the smallest step that would do."),
    _Role("Tester", "测试者", "Ask how each claim could be checked, and name the edge cases."),
    _Role("User advocate", "用户代言人", "Speak for those who will use the result, and for what they need."),
    _Role("Maintainer", "维护者", "Think of running, securing and changing the result a year from now."),
)
_HOST = {"en": Speaker("Host", "Moderator"), "zh": Speaker("主持人", "主持")}
_BRANDS = {BUILTIN: "Codex", "codex": "Codex", "claude": "Claude", "opencode": "OpenCode"}


def cast(wishes: Sequence[SeatSpec], language: Language) -> tuple[tuple[Member, ...], Member]:
    """The seats in speaking order, and the host."""
    asked = {folded(wish.role) for wish in wishes}
    spare = (role for role in _ROLES if asked.isdisjoint((folded(role.english), role.chinese)))
    roles = [_named_role(wish.role) if wish.role else next(spare) for wish in wishes]
    titles = _numbered([role.chinese if language == "zh" else role.english for role in roles], "")
    host = _HOST[language]
    names = _numbered([_BRANDS.get(wish.agent, wish.agent) for wish in wishes], host.name)
    members = tuple(
        Member(Speaker(name, title), role.instructions, wish.agent, wish.model)
        for wish, name, title, role in zip(wishes, names, titles, roles, strict=True)
    )
    return members, Member(host, "Sum up fairly, and take no side.", wishes[0].agent, wishes[0].model)


def _named_role(typed: str) -> _Role:
    known = (role.instructions for role in _ROLES if folded(typed) in (folded(role.english), role.chinese))
    title = well_formed(typed)
    return _Role(title, title, next(known, "Argue as someone in this role would."))


def _numbered(names: Sequence[str], reserved: str) -> list[str]:
    """Those that are alike get a number each."""
    unique: list[str] = []
    for name in names:
        if names.count(name) > 1 or name == reserved:
            options = (f"{name} {number}" for number in range(1, 2 * len(names) + 1))
            unique.append(next(one for one in options if one not in names and one not in unique))
        else:
            unique.append(name)
    return unique

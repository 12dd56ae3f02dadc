"""Reads who is to sit at a roundtable, as it is typed: `codex*2,claude=skeptic,codex:gpt-5`."""

import re
from collections.abc import Callable, Sequence

from msgspec import Struct

from claw.config.file import folded
from claw.config.profiles import NoSuchProfile, Profile, find_profile
from claw.config.settings import Settings
from claw.core.errors import ClawError
from claw.core.roundtable import MAX_ROLE, MAX_SEATS, MAX_TOPIC, MIN_SEATS, SeatSpec
from claw.core.turns import BUILTIN

USUAL_SEATS = 3

_COMMA = r"\s*[,\uff0c\u3001]\s*"
_TIMES = r"[*\uff0a\xd7]"
_SEAT = (
    rf"([\w.-]+?)(?:[:\uff1a]([A-Za-z0-9][A-Za-z0-9_./:@-]*))?(?:{_TIMES}(\d{{1,4}}))?"
    r"(?:[=\uff1d]([^,\uff0c\u3001]+))?"
)
_WORD = r"[^\s,\uff0c\u3001]+"
_OPENING = re.compile(rf"{_WORD}(?:{_COMMA}{_WORD})*")

_PROBLEMS = {
    "unknown": (
        'There is no agent "{0}". These can take a seat: {1}.',
        "没有名为“{0}”的智能体。可以入座的有：{1}。",
    ),
    "disabled": (
        '"{0}" is disabled. Enable it with `claw agents enable {0}`.',
        "“{0}”未启用。请运行 `claw agents enable {0}`。",
    ),
    "writes": (
        'claw cannot hold "{0}" to read-only access, so it gets no seat. These can take one: {1}.',
        "claw 无法保证“{0}”只读，因此它不能入座。可以入座的有：{1}。",
    ),
    "model": (
        'The model "{0}" is not allowed. Add it to `models` in the config file.',
        "不允许使用模型“{0}”。请把它加入配置文件的 `models`。",
    ),
    "count": ("A roundtable has {0} to {1} seats.", "圆桌需要 {0} 到 {1} 个席位。"),
    "role": (
        "Give each seat a role of its own, of up to {0} characters.",
        "每个席位的角色不能重复，且不超过 {0} 个字符。",
    ),
    "no_topic": ("Say what the roundtable should discuss.", "请写上圆桌要讨论的议题。"),
    "long_topic": (
        "The topic is over {0} characters. Put the details in a file of the project, and name that.",
        "议题超过了 {0} 个字符。请把细节写进项目里的文件，并在议题中提到它。",
    ),
}


class CannotSeat(ClawError):
    """`str` gives the English words."""

    exit_status = 2

    def __init__(self, problem: str, *facts: object) -> None:
        self.problem = problem
        self._english, self._chinese = (text.format(*facts) for text in _PROBLEMS[problem])
        super().__init__(self._english)

    def words(self, language: str) -> str:
        return self._chinese if language == "zh" else self._english


def checked_topic(typed: str) -> str:
    """Raises `CannotSeat`."""
    if not (topic := typed.strip()):
        raise CannotSeat("no_topic")
    if len(topic) > MAX_TOPIC:
        raise CannotSeat("long_topic", MAX_TOPIC)
    return topic


class Candidates(Struct, frozen=True):
    """Who could be seated. `profiles` includes the disabled ones. Both readers raise `CannotSeat`."""

    settings: Settings
    profiles: Sequence[Profile]
    reads_only: Callable[[str], bool]

    def read_request(self, typed: str) -> tuple[tuple[SeatSpec, ...], str]:
        """The seats and the topic of `[agents] <topic>`."""
        typed = typed.strip()
        opening = _OPENING.match(typed)
        if opening and self._is_list(opening[0]):
            return self.read_seats(opening[0]), checked_topic(typed[opening.end() :])
        return self.read_seats(""), checked_topic(typed)

    def read_seats(self, typed: str) -> tuple[SeatSpec, ...]:
        """With no list, all who can sit. A lone agent takes three seats."""
        entries = filter(None, re.split(_COMMA, typed.strip()))
        wishes = [wish for entry in entries for wish in self._wishes(entry)]
        wishes = wishes or [SeatSpec(self._agent(name)) for name in self._seatable()[:MAX_SEATS]]
        if len(wishes) == 1 and not re.search(_TIMES, typed):
            wishes += [SeatSpec(wishes[0].agent, wishes[0].model)] * (USUAL_SEATS - 1)
        if not MIN_SEATS <= len(wishes) <= MAX_SEATS:
            raise CannotSeat("count", MIN_SEATS, MAX_SEATS)
        roles = [folded(wish.role) for wish in wishes if wish.role]
        if len(set(roles)) < len(roles) or any(len(wish.role) > MAX_ROLE for wish in wishes):
            raise CannotSeat("role", MAX_ROLE)
        return tuple(wishes)

    def _is_list(self, opening: str) -> bool:
        """A bare name begins a topic, and so does "codex, why". But "codex,claud" is a list with a slip."""
        seats = [re.fullmatch(_SEAT, entry) for entry in re.split(_COMMA, opening)]
        known = [seat is not None and self._is_known(seat[1]) for seat in seats]
        if all(known):
            return len(seats) > 1 or any(any(seat.groups()[1:]) for seat in seats if seat)
        return any(known) and all(seats) and opening.isascii() and " " not in opening

    def _is_known(self, name: str) -> bool:
        return folded(name) in ("codex", BUILTIN) or self._profile(name) is not None

    def _profile(self, name: str) -> Profile | None:
        try:
            return find_profile(self.profiles, name, disabled_too=True)
        except NoSuchProfile:
            return None

    def _can_sit(self, profile: Profile) -> bool:
        return profile.enabled and self.reads_only(profile.name)

    def _seatable(self) -> list[str]:
        names = [profile.name for profile in self.profiles if self._can_sit(profile)]
        return ["codex", *(name for name in names if folded(name) != "codex")]

    def _agent(self, name: str) -> str:
        """The name codex means the built-in one, unless a profile of that name can sit."""
        profile = self._profile(name)
        if profile and self._can_sit(profile):
            return profile.name
        if folded(name) in ("codex", BUILTIN):
            return BUILTIN
        if profile and not profile.enabled:
            raise CannotSeat("disabled", profile.name)
        raise CannotSeat("writes" if profile else "unknown", name[:80], ", ".join(self._seatable()))

    def _wishes(self, entry: str) -> list[SeatSpec]:
        if self._is_known(entry) or (seat := re.fullmatch(_SEAT, entry)) is None:
            return [SeatSpec(self._agent(entry))]
        name, model, times, role = seat.groups()
        wish = SeatSpec(self._agent(name), model and self._model(model), " ".join((role or "").split()))
        return [wish] * min(int(times or 1), MAX_SEATS + 1)

    def _model(self, typed: str) -> str:
        for model in (self.settings.model, *self.settings.models):
            if model and folded(model) == folded(typed):
                return model
        raise CannotSeat("model", typed[:80])

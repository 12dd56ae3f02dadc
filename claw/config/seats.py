"""Reads the list of agents that a user wants at a roundtable or in a race, such as `codex*2,claude`.

Each entry is `agent[:model][*count][=role]`. The full-width punctuation of Chinese keyboards works too.
"""

import difflib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import PurePath

from msgspec import Struct
from msgspec.structs import replace

from claw.config.file import folded
from claw.config.profiles import Profile, named_profile
from claw.config.settings import Settings
from claw.core.errors import ClawError
from claw.core.roundtable import MAX_ROLE, MAX_SEATS, MAX_TOPIC, MIN_SEATS, SeatSpec
from claw.core.turns import ASSISTANT, BUILTIN
from claw.texts.phrase import Language, Phrase
from claw.texts.roundtable import SeatTexts

SEATS_FOR_ONE_AGENT = 3

MAX_LIST = 1_000  # characters; no list of seats is anywhere near so long
SIMILAR = 0.8  # by difflib's measure; "claud" and "codx" reach it

_OWN_NAMES = {"codex": BUILTIN, BUILTIN: BUILTIN, ASSISTANT: ASSISTANT, "助手": ASSISTANT}
# With a count after it, one of these is meant as an agent even where no profile has that name.
_WELL_KNOWN = (
    "claude",
    "opencode",
    "gemini",
    "qwen",
    "kimi",
    "copilot",
    "gpt",
    "cursor",
    "aider",
    "deepseek",
)
_ORDINARY_WORDS = ("code", "coder", "codes", "codec", "clause", "opcode", "pilot", "built")  # and no typos

# The escapes are the Chinese comma, list comma, asterisk, multiplication sign, colon and equals sign.
_COMMA = r"\s*[,\uff0c\u3001]\s*"
_TIMES = r"[*\uff0a\xd7]"
_OPTIONS = (
    rf"(?:[:\uff1a]([A-Za-z0-9](?:[A-Za-z0-9_./:@-]*[A-Za-z0-9])?))?(?:\s*{_TIMES}\s*(\d{{1,4}}))?"
    r"(?:[=\uff1d]({role}))?"
)
_SEAT = r"([\w.-]+?)" + _OPTIONS.replace("{role}", r"[^,\uff0c\u3001]+")
# Before a topic, a space ends a role, and a Chinese character ends a name: no space need follow a list.
_OPTIONS_BEFORE_TOPIC = _OPTIONS.replace("{role}", r"[^\s,\uff0c\u3001]+")
_LATIN_NAME = r"[^\W\u3400-\u9fff]+(?:[.-][^\W\u3400-\u9fff]+)*"
_END_OF_LIST = re.compile(r"[,.:\uff0c\u3001\u3002\uff1a]?(?:\s+|$|(?=[\u3400-\u9fff]))|[\uff0c\u3002\uff1a]")
_ABOUT_THEM = re.compile("哪|谁|的|和|与|还是|有什么|各")  # as in "codex,claude哪个好", which compares them

# By the program and arguments of a stock profile: the type and arguments that run the same program live.
_LIVE_FORMS: dict[tuple[str, ...], tuple[str, tuple[str, ...]]] = {
    ("claude", "-p", "{prompt}"): ("claude", ()),
    ("opencode", "run", "{prompt}"): ("acp", ("acp",)),
}


class CannotSeat(ClawError):
    """A roundtable or a race cannot start as it was typed. `str` gives the reason in English."""

    exit_status = 2

    def __init__(self, reason: Phrase, **values: object) -> None:
        self.reason = reason  # one of `SeatTexts`
        self._values = values
        super().__init__(self.text("en"))

    def text(self, language: Language) -> str:
        return self.reason.text(language, **self._values)


def stand_ins(profiles: Iterable[Profile]) -> Iterator[Profile]:
    """The live profiles that take the roundtable seats of the stock Claude Code and OpenCode profiles.

    Those are plain commands, which claw cannot keep from writing. It can keep the same program from that when
    it runs live. A profile with other arguments gets none, since they might not apply to the live form.
    """
    for profile in profiles:
        form = _LIVE_FORMS.get((PurePath(profile.command).name, *profile.args))
        if form and profile.type == "cli" and not profile.stdin_template:
            kind, args = form
            yield replace(
                profile,
                name=_stand_in_name(profile.name),
                former_names=tuple(map(_stand_in_name, profile.former_names)),
                aliases=(),
                type=kind,
                args=args,
                session_mode="native",
                allow=(),
            )


def reader_for(agent: str, reads_only: Callable[[str], bool]) -> str | None:
    """The agent that sits under this name: itself or its stand-in. None if neither can be kept to reading."""
    return next(filter(reads_only, (agent, _stand_in_name(agent))), None)


def _stand_in_name(agent: str) -> str:
    return f"{agent} (roundtable)"


def checked_topic(typed: str) -> str:
    """The topic without spaces around it. Raises `CannotSeat` if it is empty or too long."""
    if not (topic := typed.strip()):
        raise CannotSeat(SeatTexts.NO_TOPIC)
    if len(topic) > MAX_TOPIC:
        raise CannotSeat(SeatTexts.TOPIC_TOO_LONG, limit=MAX_TOPIC)
    return topic


class Candidates(Struct, frozen=True):
    """The agents that could take a seat. Its methods read a user's choice, or raise `CannotSeat`."""

    settings: Settings
    profiles: Sequence[Profile]  # the disabled ones too
    may_sit: Callable[[str], bool]  # by an agent's name; a roundtable takes only those that can just read
    has_codex: bool = True  # whether it is installed

    def read_request(self, typed: str) -> tuple[tuple[SeatSpec, ...], str]:
        """The seats and the topic of `[agents] <topic>`."""
        seats, topic = self.split_request(typed)
        return self.read_seats(seats), checked_topic(topic)

    def split_request(self, typed: str) -> tuple[str, str]:
        """The list that a request opens with, if any, and the rest."""
        typed = typed.strip()
        if not (seats := self._opening_seats(typed[:MAX_LIST])):
            return "", typed
        seat_list, rest = typed[: seats[-1].end()], typed[seats[-1].end() :]
        if re.match(_TIMES, rest):  # "codex*two" is a list, which `read_seats` refuses
            return typed.split()[0], rest
        is_bare_name = len(seats) == 1 and not any(seats[0].groups()[1:])  # "codex, why so slow"
        if is_bare_name or _ABOUT_THEM.match(rest) or not (end := _END_OF_LIST.match(rest)):
            return "", typed
        return seat_list, rest[end.end() :].strip()

    def read_seats(self, typed: str) -> tuple[SeatSpec, ...]:
        """The seats for a list. An empty list means every agent that can join, and one agent gets three."""
        entries = filter(None, re.split(_COMMA, typed.strip()))
        seats = [seat for entry in entries for seat in self._read_entry(entry)]
        seats = seats or [SeatSpec(self._agent(name)) for name in self._names_that_can_sit()[:MAX_SEATS]]
        if len(seats) == 1 and not re.search(_TIMES, typed):
            seats += [SeatSpec(seats[0].agent, seats[0].model)] * (SEATS_FOR_ONE_AGENT - 1)
        if not MIN_SEATS <= len(seats) <= MAX_SEATS:
            raise CannotSeat(SeatTexts.WRONG_SEAT_COUNT, least=MIN_SEATS, most=MAX_SEATS)
        roles = [folded(seat.role) for seat in seats if seat.role]
        if len(set(roles)) < len(roles) or any(len(seat.role) > MAX_ROLE for seat in seats):
            raise CannotSeat(SeatTexts.WRONG_ROLES, limit=MAX_ROLE)
        return tuple(seats)

    def left_out(self) -> list[Profile]:
        """The profiles that an empty list gives no seat. One called codex is not missed: claw has its own."""
        others = (profile for profile in self.profiles if folded(profile.name) not in _OWN_NAMES)
        return [profile for profile in others if not self._can_sit(profile)]

    def _opening_seats(self, typed: str) -> list[re.Match[str]]:
        """The entries that a request begins with. There are none unless one of them is meant as an agent.

        The first word after "codex, " may be the topic's. After "codex," it is an entry, even with a typo.
        """
        others = (name for name in (*_OWN_NAMES, *self._profile_names()) if not name.isascii())
        names = "|".join([*map(re.escape, sorted(others, key=len, reverse=True)), _LATIN_NAME])
        entry, comma = re.compile(f"({names}){_OPTIONS_BEFORE_TOPIC}"), re.compile(_COMMA)
        seats, start, is_joined = list[re.Match[str]](), 0, False
        while seat := entry.match(typed, start):
            following = comma.match(typed, seat.end())
            joins_next = (
                following is not None and following[0] == "," and typed[following.end() :][:1].isascii()
            )
            if not (self._is_meant_as_agent(seat) or is_joined or (joins_next and not seats)):
                break
            seats.append(seat)
            if following is None:
                break
            start, is_joined = following.end(), joins_next
        return seats if any(map(self._is_meant_as_agent, seats)) else []

    def _is_meant_as_agent(self, seat: re.Match[str]) -> bool:
        """It is the name of one, or nearly: "claud" is, and "code" is not."""
        name, has_count = folded(seat[1]), seat[3] is not None
        names = [*_OWN_NAMES, *map(folded, self._profile_names()), *(_WELL_KNOWN if has_count else ())]
        is_near = name not in _ORDINARY_WORDS and difflib.get_close_matches(name, names, 1, SIMILAR)
        return self._is_known(name) or bool(is_near)

    def _profile_names(self) -> list[str]:
        return [name for profile in self.profiles for name in (profile.name, *profile.aliases)]

    def _is_known(self, name: str) -> bool:
        return folded(name) in _OWN_NAMES or named_profile(self.profiles, name) is not None

    def _can_sit(self, profile: Profile) -> bool:
        return profile.enabled and any(self.may_sit(each.name) for each in (profile, *stand_ins([profile])))

    def _names_that_can_sit(self) -> list[str]:
        """Codex is left out if it is not installed, unless that leaves nobody. Its seat then says so."""
        names = [profile.name for profile in self.profiles if self._can_sit(profile)]
        has_codex = self.has_codex or "codex" in map(folded, names)
        own = [ASSISTANT] * bool(self.settings.assistant and self.may_sit(ASSISTANT)) + ["codex"] * has_codex
        return [*own, *(name for name in names if folded(name) not in own)] or ["codex"]

    def _agent(self, name: str) -> str:
        """The names codex and assistant mean claw's own, unless a profile of that name can sit."""
        profile = named_profile(self.profiles, name)
        if profile and self._can_sit(profile):
            return profile.name
        own = _OWN_NAMES.get(folded(name))
        if own and (own == BUILTIN or self.settings.assistant):
            return own
        if profile and not profile.enabled:
            raise CannotSeat(SeatTexts.AGENT_DISABLED, name=profile.name)
        reason = SeatTexts.AGENT_CAN_WRITE if profile else SeatTexts.UNKNOWN_AGENT
        raise CannotSeat(reason, name=name[:80], agents=", ".join(self._names_that_can_sit()))

    def _read_entry(self, entry: str) -> list[SeatSpec]:
        if self._is_known(entry) or (parts := re.fullmatch(_SEAT, entry)) is None:
            return [SeatSpec(self._agent(entry))]
        name, model, times, role = parts.groups()
        agent = self._agent(name)
        seat = SeatSpec(agent, model and self._model(agent, model), " ".join((role or "").split()))
        return [seat] * min(int(times or 1), MAX_SEATS + 1)

    def _model(self, agent: str, typed: str) -> str:
        profile = named_profile(self.profiles, agent)
        for model in (*(profile.models if profile else ()), self.settings.model, *self.settings.models):
            if model and folded(model) == folded(typed):
                return model
        raise CannotSeat(SeatTexts.MODEL_NOT_ALLOWED, model=typed[:80])

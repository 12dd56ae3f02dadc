"""Reads the list of agents that a user wants at a roundtable or in a race, such as `codex*2,claude`.

Each entry is `agent[:model][*count][=role]`. The full-width punctuation of Chinese keyboards works too.
"""

import difflib
import re
from collections.abc import Callable, Sequence

from msgspec import Struct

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
_WELL_KNOWN = ("claude", "opencode", "gemini", "qwen", "kimi", "copilot")
_ORDINARY_WORDS = ("code", "coder", "codes", "codec", "clause", "opcode", "pilot", "built")  # and no typos

# The escapes are the Chinese comma, list comma, asterisk, multiplication sign, colon and equals sign.
_COMMA = r"\s*[,\uff0c\u3001]\s*"
_TIMES = r"[*\uff0a\xd7]"
_SEAT = (
    rf"([\w.-]+?)(?:[:\uff1a]([A-Za-z0-9][A-Za-z0-9_./:@-]*))?(?:\s*{_TIMES}\s*(\d{{1,4}}))?"
    r"(?:[=\uff1d]([^,\uff0c\u3001]+))?"
)
_MARK = rf"{_TIMES}|[:\uff1a=\uff1d]"
_COUNTED_NAME = rf"[A-Za-z][A-Za-z-]{{3,}}{_TIMES}[1-9]"
_WORD = rf"(?:\s*+{_TIMES}\s*+(?=\d)|[^\s,\uff0c\u3001])+"
_OPENING = re.compile(rf"{_WORD}(?:{_COMMA}{_WORD})*")  # the first word, with any that commas join to it
# Chinese needs no space after a list. Only one that ends with a count is sure to end there.
_UP_TO_CHINESE = re.compile(
    rf"[\w.:/@*,\uff0c\u3001-]*?{_TIMES}\d+(?=[,:\uff0c\uff1a]?\s*[\u3400-\u9fff])(?!{_COMMA}助手)", re.ASCII
)
_AFTER_LIST = ",:\uff0c\uff1a"


class CannotSeat(ClawError):
    """A roundtable or a race cannot start as it was typed. `str` gives the reason in English."""

    exit_status = 2

    def __init__(self, reason: Phrase, **values: object) -> None:
        self.reason = reason  # one of `SeatTexts`
        self._values = values
        super().__init__(self.text("en"))

    def text(self, language: Language) -> str:
        return self.reason.text(language, **self._values)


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
        for pattern in (_UP_TO_CHINESE, _OPENING):
            opening = pattern.match(typed, 0, MAX_LIST)
            if opening and self._is_list(opening[0]):
                return opening[0], typed[opening.end() :].lstrip(_AFTER_LIST).strip()
        return "", typed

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

    def _is_list(self, opening: str) -> bool:
        """Whether a request opens with a list of agents, and not with the first words of its topic.

        A bare name begins a topic, and so do "codex, why" and "x*2". But "claud*2" is a list with a typo.
        """
        entries = re.split(_COMMA, opening)
        names = [re.split(_MARK, entry)[0].strip() for entry in entries]
        is_agent = [self._resembles_agent(name) for name in names]
        if all(is_agent):
            is_seat = re.fullmatch(_SEAT, opening) or re.match(rf"{re.escape(names[0])}{_TIMES}", opening)
            return len(entries) > 1 or (names != entries and bool(is_seat))
        if not all(re.fullmatch(_SEAT, entry) for entry in entries):
            return False
        has_count = any(re.fullmatch(_COUNTED_NAME, entry) for entry in entries)
        return has_count or (any(map(self._is_known, names)) and opening.isascii() and " " not in opening)

    def _is_known(self, name: str) -> bool:
        return folded(name) in _OWN_NAMES or named_profile(self.profiles, name) is not None

    def _resembles_agent(self, name: str) -> bool:
        names = {*_OWN_NAMES, *_WELL_KNOWN, *(folded(each.name) for each in self.profiles)}
        is_near = name.isascii() and difflib.get_close_matches(folded(name), names, 1, SIMILAR)
        return self._is_known(name) or (bool(is_near) and folded(name) not in _ORDINARY_WORDS)

    def _can_sit(self, profile: Profile) -> bool:
        return profile.enabled and self.may_sit(profile.name)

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
        if (own := _OWN_NAMES.get(folded(name))) == BUILTIN or (own and self.settings.assistant):
            return own or BUILTIN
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

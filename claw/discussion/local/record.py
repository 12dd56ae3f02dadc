"""What a table knows at a checkpoint, and its saved form."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from claw.core.roundtable import MAX_ROUNDS, MAX_SEATS, MIN_SEATS, RoundtableFailed, Speaker
from claw.discussion.budget import CUT_MARK
from claw.discussion.frames import Contribution
from claw.discussion.prompts import Language

MAX_INTERJECTIONS = 50
MAX_INTERJECTION = 4000  # characters, as are the next two
KEPT_OF_LAST_ROUND = 20_000  # of each contribution
KEPT_OF_OLDER_ROUNDS = 2000  # their summaries stand in for the rest


class Member(Struct, frozen=True):
    speaker: Speaker  # its name is its id, so that the others can address it
    instructions: str
    agent: str
    model: str | None


class Position(Struct, frozen=True, rename="camel"):
    member_id: str
    position: str


class Summary(Struct, frozen=True, rename="camel", omit_defaults=True):
    """The host's account of a round. `read_decision` bounds it."""

    round: int
    member_positions: tuple[Position, ...] = ()
    agreements: tuple[str, ...] = ()
    disagreements: tuple[str, ...] = ()
    open_questions: tuple[str, ...] = ()
    next_focus: str = ""
    recommendation: Literal["continue", "finish"] | None = None  # None: the host gave no account


class Interjection(Struct, frozen=True):
    round: int  # during or after which it came
    content: str


class Record(Struct, frozen=True, kw_only=True):
    version: Literal[1]
    topic: str
    language: Language
    cap: Annotated[int, Meta(ge=1, le=MAX_ROUNDS)]
    members: Annotated[tuple[Member, ...], Meta(min_length=MIN_SEATS, max_length=MAX_SEATS)]
    host: Member
    said: Annotated[tuple[Contribution, ...], Meta(max_length=MAX_ROUNDS * MAX_SEATS)] = ()
    summaries: Annotated[tuple[Summary, ...], Meta(max_length=MAX_ROUNDS)] = ()
    interjections: Annotated[tuple[Interjection, ...], Meta(max_length=MAX_INTERJECTIONS)] = ()
    closed: bool = False  # the minutes are out


def read_record(saved: bytes) -> Record:
    try:
        return msgspec.json.decode(saved, type=Record)
    except (msgspec.DecodeError, UnicodeError):
        raise RoundtableFailed("the saved roundtable is damaged, or of another version") from None


def abridged(said: Contribution, latest_round: int) -> Contribution:
    room = KEPT_OF_LAST_ROUND if said.round == latest_round else KEPT_OF_OLDER_ROUNDS
    if len(said.content) <= room:
        return said
    return Contribution(said.member_id, said.content[: room - len(CUT_MARK)] + CUT_MARK, said.round)

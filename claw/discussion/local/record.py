"""The record of a roundtable: its members and its finished rounds, as they are stored and as they are shown.

The record is stored as JSON, so its keys, their order and `version` are a released format.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, field

from claw.config.file import folded
from claw.core.roundtable import MAX_ROUNDS, MAX_SEATS, MIN_SEATS, RoundtableFailed, SeatSpec, Speaker
from claw.discussion.frames import Contribution
from claw.discussion.prompts import CUT_MARK
from claw.discussion.values import well_formed
from claw.texts import discussion as texts
from claw.texts.phrase import Language, Phrase

MAX_INTERJECTIONS = 50
# In characters. Together they keep the fullest record under 2 MiB.
MAX_INTERJECTION_LENGTH = 4000
KEPT_OF_LAST_ROUND = 20_000  # of each contribution
KEPT_OF_OLDER_ROUNDS = 2000  # those rounds' summaries stand in for the rest

# The roles, in the order in which they are handed out, and what the model is told of each.
_ROLE_INSTRUCTIONS: Mapping[Phrase, str] = {
    texts.ARCHITECT: "Propose a concrete approach, and say how it fits what exists.",
    texts.SKEPTIC: "Look for what is wrong or unproven, and give the case in which it fails.",
    texts.PRAGMATIST: "Weigh cost against benefit, and find the smallest step that would do.",
    texts.TESTER: "Ask how each claim could be checked, and name the edge cases.",
    texts.USER_ADVOCATE: "Speak for those who will use the result, and for what they need.",
    texts.MAINTAINER: "Think of running, securing and changing the result a year from now.",
}
_OTHER_ROLE_INSTRUCTIONS = "Argue as someone in this role would."
_HOST_INSTRUCTIONS = "Sum up fairly, and take no side."
# A profile is often named after its product, in lower case. As a speaker it gets the product's spelling.
_PRODUCT_SPELLINGS = {"codex": "Codex", "claude": "Claude", "opencode": "OpenCode"}


class Member(Struct, frozen=True):
    """A seat's speaker or the host, and the agent that plays it."""

    speaker: Speaker  # its name is also its id in the frames, so that the others can address it
    instructions: str
    agent: str
    model: str | None


class Position(Struct, frozen=True, rename="camel"):
    """What one member argued in a round."""

    member_id: str
    position: str


class Summary(Struct, frozen=True, rename="camel", omit_defaults=True):
    """The host's summary of a round. `read_decision` bounds its size."""

    round: int
    member_positions: tuple[Position, ...] = ()
    agreements: tuple[str, ...] = ()
    disagreements: tuple[str, ...] = ()
    open_questions: tuple[str, ...] = ()
    next_focus: str = ""
    recommendation: Literal["continue", "finish"] | None = None  # None: the host gave no summary


class Interjection(Struct, frozen=True):
    """A message from the user, which every later speaker sees."""

    round: int  # during or after which it came
    content: str


_Contributions = Annotated[tuple[Contribution, ...], Meta(max_length=MAX_ROUNDS * MAX_SEATS)]


class Record(Struct, frozen=True, kw_only=True):
    """All that a roundtable needs to go on from its last checkpoint."""

    version: Literal[1]
    topic: str
    language: Language
    max_rounds: Annotated[int, Meta(ge=1, le=MAX_ROUNDS)] = field(name="cap")
    members: Annotated[tuple[Member, ...], Meta(min_length=MIN_SEATS, max_length=MAX_SEATS)]
    host: Member
    contributions: _Contributions = field(default=(), name="said")
    summaries: Annotated[tuple[Summary, ...], Meta(max_length=MAX_ROUNDS)] = ()
    interjections: Annotated[tuple[Interjection, ...], Meta(max_length=MAX_INTERJECTIONS)] = ()
    closed: bool = False  # the minutes have been written


def new_record(
    topic: str, seats: Sequence[SeatSpec], agent_titles: Sequence[str], language: Language, rounds: int
) -> Record:
    """The record before the first round, in which each seat has a name and a role of its own."""
    host = Speaker(texts.HOST_NAME.text(language), texts.HOST_ROLE.text(language))
    names = _made_unique([_PRODUCT_SPELLINGS.get(title, title) for title in agent_titles], host.name)
    roles = _choose_roles(seats, language)
    role_names = _made_unique([name for name, _ in roles])
    members = tuple(
        Member(Speaker(name, role_name), instructions, seat.agent, seat.model)
        for seat, name, role_name, (_, instructions) in zip(seats, names, role_names, roles, strict=True)
    )
    return Record(
        version=1,
        topic=well_formed(topic),
        language=language,
        max_rounds=max(1, min(rounds, MAX_ROUNDS)),
        members=members,
        host=Member(host, _HOST_INSTRUCTIONS, seats[0].agent, seats[0].model),
    )


def _choose_roles(seats: Sequence[SeatSpec], language: Language) -> list[tuple[str, str]]:
    """Each seat's role name and instructions: of the role that the user typed, or else of an unused one."""
    by_name = {folded(name): role for role in _ROLE_INSTRUCTIONS for name in (role.english, role.chinese)}
    asked_for = [by_name.get(folded(seat.role)) for seat in seats]
    unused = (role for role in _ROLE_INSTRUCTIONS if role not in asked_for)
    roles = []
    for seat, known in zip(seats, asked_for, strict=True):
        if seat.role:
            instructions = _ROLE_INSTRUCTIONS[known] if known else _OTHER_ROLE_INSTRUCTIONS
            roles.append((well_formed(seat.role), instructions))
        else:
            role = next(unused)
            roles.append((role.text(language), _ROLE_INSTRUCTIONS[role]))
    return roles


def _made_unique(names: Sequence[str], reserved: str = "") -> list[str]:
    """The names, with a number added to each that is repeated or reserved."""
    unique: list[str] = []
    for name in names:
        if names.count(name) > 1 or name == reserved:
            options = (f"{name} {number}" for number in range(1, 2 * len(names) + 1))
            unique.append(next(one for one in options if one not in names and one not in unique))
        else:
            unique.append(name)
    return unique


def read_record(saved: bytes) -> Record:
    """Raises `RoundtableFailed` if the record is damaged, or of another version."""
    try:
        return msgspec.json.decode(saved, type=Record)
    except (msgspec.DecodeError, UnicodeError):
        raise RoundtableFailed("the saved roundtable is damaged, or of another version") from None


def abridged(contribution: Contribution, latest_round: int) -> Contribution:
    """As much of a contribution as the record keeps."""
    room = KEPT_OF_LAST_ROUND if contribution.round == latest_round else KEPT_OF_OLDER_ROUNDS
    if len(contribution.content) <= room:
        return contribution
    content = contribution.content[: room - len(CUT_MARK)] + CUT_MARK
    return Contribution(contribution.member_id, content, contribution.round)


def checkpoint_markdown(record: Record) -> str:
    """The latest round's summary, and the host's advice if another round is possible."""
    summary, language = record.summaries[-1], record.language
    blocks = _summary_blocks(record, summary)
    if summary.recommendation and summary.round < record.max_rounds:
        if summary.recommendation == "finish":
            blocks.append(texts.SUGGESTS_FINISHING.text(language))
        elif focus := _one_line(summary.next_focus):
            blocks.append(texts.SUGGESTS_FOCUS.text(language, focus=focus))
        else:
            blocks.append(texts.SUGGESTS_ANOTHER_ROUND.text(language))
    return "\n\n".join(blocks)


def fallback_minutes(record: Record) -> str:
    """Minutes made of the rounds' summaries, for when the host cannot write them."""
    language = record.language
    blocks = [f"# {_one_line(record.topic)}"]
    for summary in record.summaries:
        blocks.append(f"## {texts.ROUND_HEADING.text(language, round=summary.round)}")
        blocks += _summary_blocks(record, summary)
        if added := [one.content for one in record.interjections if max(one.round, 1) == summary.round]:
            blocks.append(_section(texts.INTERJECTIONS, added, language))
    blocks += [f"## {texts.CONCLUSION_HEADING.text(language)}", texts.NO_CONCLUSION.text(language)]
    return "\n\n".join(blocks) + "\n"


def _summary_blocks(record: Record, summary: Summary) -> list[str]:
    language = record.language
    roles = {member.speaker.name: member.speaker.role for member in record.members}
    positions = [
        texts.POSITION.text(
            language, name=one.member_id, role=roles.get(one.member_id, ""), position=one.position
        )
        for one in summary.member_positions
    ]
    if summary.recommendation is None:
        if not positions:
            return [texts.NOBODY_SPOKE.text(language)]
        return [texts.NO_SUMMARY.text(language), _section(texts.POSITIONS, positions, language)]
    return [
        _section(texts.POSITIONS, positions, language),
        _section(texts.AGREEMENTS, summary.agreements, language),
        _section(texts.DISPUTES, summary.disagreements, language),
        _section(texts.OPEN_QUESTIONS, summary.open_questions, language),
    ]


def _section(title: Phrase, entries: Sequence[str], language: Language) -> str:
    body = "\n".join(f"- {_one_line(entry)}" for entry in entries) or texts.EMPTY_SECTION.text(language)
    return f"**{title.text(language)}**\n\n{body}"


def _one_line(text: str) -> str:
    return " ".join(text.split())

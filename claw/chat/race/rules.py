"""The rules of a race: its state, and what each event makes of it. Nothing here does I/O.

An entrant is known by its number, from 1. An event that does not fit the state changes nothing.
"""

from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from claw.core.turns import TokenUsage

# In the order that an entrant passes them. One that fails, or changes nothing, goes straight to the last.
Stage = Literal["new", "preparing", "ready", "working", "worked", "checking", "done"]
Kind = Literal["prepare", "work", "check", "review", "apply"]  # of a task


class Result(Struct, frozen=True):
    """What an entrant has changed, as claw measured it."""

    files: int
    added: int
    removed: int
    removed_tests: tuple[str, ...] = ()
    changed_tests: tuple[str, ...] = ()
    extended_tests: tuple[str, ...] = ()


class Attempt(Struct, frozen=True, kw_only=True):
    """How an entrant's turn went. One that failed may still have a result."""

    result: Result | None = None  # None if nothing has changed
    failure: str = ""  # in the chat's words, as is the next
    setup_trouble: str = ""
    missing: tuple[str, ...] = ()  # the files that its folder could not be given
    unsaved: tuple[str, ...] = ()  # those that it made or edited, and that no pick can bring over
    moved: tuple[str, ...] = ()  # those that it moved among the unsaved ones, so a pick must not delete them
    report: str = ""  # the agent's own answer
    thread: str = ""
    model: str = ""
    seconds: float | None = None
    tokens: TokenUsage | None = None


class CheckRun(Struct, frozen=True):
    """How the project's check went on one result."""

    outcome: Literal["passed", "failed", "timed_out", "not_run"]
    details: str = ""  # in the chat's words


class Review(Struct, frozen=True):
    """A model's opinion of the results."""

    agent: str
    verdicts: dict[int, str]  # by entrant
    favourite: int = 0


class Entrant(Struct, frozen=True):
    """One agent in a race."""

    agent: str
    model: str | None = None  # only one that the list of seats named
    role: str = ""
    stage: Stage = "new"
    attempt: Attempt = Attempt()
    check: CheckRun | None = None


class Race(Struct, frozen=True, kw_only=True):
    """A whole race. It is stored as JSON once it has finished."""

    version: Literal[1] = 1
    id: str
    task: str  # its start, for the review and the winner's summary
    project: str  # its `Project.place`
    branch: str = ""  # the chat's `/branch`, if it was on one
    subfolder: str = ""  # the way from a worktree's top to the project's folder in it
    check: str = ""  # the project's command, if it has one
    width: int  # how many entrants may work at once
    entrants: tuple[Entrant, ...]
    phase: Literal["running", "reviewing", "finished", "over"] = "running"
    review: Review | None = None
    has_minutes: bool = False  # its task came with a roundtable's
    summarised: str = ""  # the chat's thread, if its entrants got a summary of that
    folder_changed: bool = False  # the chat's own, while it ran
    picked: int = 0  # the one entrant whose result may have reached the chat's folder
    open_picks: int = 0  # the tries at that which have not proved harmless

    def entrant(self, number: int) -> Entrant:
        return self.entrants[number - 1]

    def at(self, *stages: Stage) -> list[int]:
        return [number for number, each in enumerate(self.entrants, 1) if each.stage in stages]

    @property
    def with_results(self) -> list[int]:
        return [number for number, each in enumerate(self.entrants, 1) if each.attempt.result]

    def may_pick(self, number: int) -> bool:
        return self.phase == "finished" and number in self.with_results and self.picked in (0, number)


def read_race(saved: bytes) -> Race | None:
    """None if the record is damaged, or of another version."""
    try:
        return msgspec.json.decode(saved, type=Race)
    except (msgspec.DecodeError, UnicodeError):
        return None


# Events.


class Started(Struct, frozen=True):
    """The race is on record."""


class Prepared(Struct, frozen=True):
    """An entrant has its worktree, unless that failed."""

    number: int
    failure: str = ""


class Worked(Struct, frozen=True):
    """An entrant's turn is over."""

    number: int
    attempt: Attempt


class Checked(Struct, frozen=True):
    """The check has run on an entrant's result."""

    number: int
    check: CheckRun


class Reviewed(Struct, frozen=True):
    """The review is over. There is none if no agent could give one."""

    review: Review | None
    folder_changed: bool = False


class Stopped(Struct, frozen=True):
    """All of the race's tasks have been cancelled, and have ended."""


class Picked(Struct, frozen=True):
    """The user wants this result."""

    number: int


class Applied(Struct, frozen=True):
    """The picked result is in the chat's folder."""


class NotApplied(Struct, frozen=True):
    """This try at the pick has touched nothing. After one that was cut short, no event comes."""


class Discarded(Struct, frozen=True):
    """The user wants none of the results."""


Event = Started | Prepared | Worked | Checked | Reviewed | Stopped | Picked | Applied | NotApplied | Discarded


# Effects.


class Task(Struct, frozen=True):
    """Work to start. It reports back with an event."""

    kind: Kind
    number: int = 0


class Clear(Struct, frozen=True):
    """Forget the race, and remove its worktrees. No task uses them any more."""


Effect = Task | Clear


def step(race: Race, event: Event) -> tuple[Race, list[Effect]]:
    """The race after an event, and what has to be done."""
    match race.phase, event:
        case "running", Started():
            return _advance(race)
        case "running", Prepared(number, failure) if number in race.at("preparing"):
            stage: Stage = "done" if failure else "ready"
            return _advance(_with(race, number, stage=stage, attempt=Attempt(failure=failure)))
        case "running", Worked(number, attempt) if number in race.at("working"):
            stage = "worked" if attempt.result and race.check else "done"
            return _advance(_with(race, number, stage=stage, attempt=attempt))
        case "running", Checked(number, check) if number in race.at("checking"):
            return _advance(_with(race, number, stage="done", check=check))
        case "reviewing", Reviewed(review, folder_changed):
            return replace(race, phase="finished", review=review, folder_changed=folder_changed), []
        case "finished", Picked(number) if race.may_pick(number):
            return replace(race, picked=number, open_picks=race.open_picks + 1), [Task("apply", number)]
        case "finished", NotApplied() if race.picked:
            left = race.open_picks - 1
            return replace(race, picked=race.picked if left else 0, open_picks=left), []
        case "finished", Applied() if race.picked:
            return _end(race)
        case "reviewing", Stopped():  # the results are in, and are worth keeping without an opinion
            return replace(race, phase="finished"), []
        case ("finished", Discarded()) | ("running", Stopped()):
            return _end(race)
    return race, []


def _advance(race: Race) -> tuple[Race, list[Effect]]:
    """Start what can start.

    Worktrees are made one at a time, since they share a repository. So are checks, since two runs of one test
    suite may want the same port or database.
    """
    tasks: list[Effect] = []
    starts: list[tuple[Stage, Stage, Kind, int]] = [
        ("new", "preparing", "prepare", 1),
        ("ready", "working", "work", race.width),
        ("worked", "checking", "check", 1),
    ]
    for waiting, busy, kind, at_once in starts:
        room = at_once - len(race.at(busy))
        for number in race.at(waiting)[:room]:
            race = _with(race, number, stage=busy)
            tasks.append(Task(kind, number))
    if len(race.at("done")) < len(race.entrants):
        return race, tasks
    return (replace(race, phase="reviewing"), [Task("review")]) if race.with_results else _end(race)


def _end(race: Race) -> tuple[Race, list[Effect]]:
    return replace(race, phase="over"), [Clear()]


def _with(race: Race, number: int, **fields: object) -> Race:
    entrants = list(race.entrants)
    entrants[number - 1] = replace(race.entrant(number), **fields)
    return replace(race, entrants=tuple(entrants))

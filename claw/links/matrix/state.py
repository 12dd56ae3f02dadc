"""What a room's state says about it, now and when each of its messages was sent. No I/O."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from claw.links.matrix.events import Event
from claw.links.rest import field

_PRESENT = ("join", "invite")  # someone who is invited can join, and read, at any moment


class Room(Struct, frozen=True):
    """A room, as far as claw cares."""

    id: str
    is_usable: bool  # the bot is in it, and it is not encrypted
    is_encrypted: bool
    is_closed: bool = False  # only those who are invited can join it or read it
    others: frozenset[str] = frozenset()  # its members, without the bot
    names: dict[str, str] = {}  # what members call themselves
    title: str = ""

    @property
    def peer(self) -> str | None:
        """The person whose private room this is. None if anyone else could read it."""
        return min(self.others) if self.is_closed and len(self.others) == 1 else None


def read_room(room_id: str, bot: str, state: Sequence[Event]) -> Room:
    members = (each for each in state if each.type == "m.room.member" and each.text("membership") in _PRESENT)
    names = {each.state_key or "": each.text("displayname") for each in members}
    settings = {each.type.removeprefix("m.room."): each.content for each in state if each.state_key == ""}
    is_open = field(settings, "join_rules", "join_rule", kind=str) not in ("invite", "knock", "")
    is_open |= field(settings, "history_visibility", "history_visibility", kind=str) == "world_readable"
    is_encrypted, title = "encryption" in settings, field(settings, "name", "name", kind=str)
    others = frozenset(names) - {bot}
    return Room(room_id, bot in names and not is_encrypted, is_encrypted, not is_open, others, names, title)


def rewind(room: Room, bot: str, newest_first: Iterable[Event]) -> list[tuple[Event, Room]]:
    """Other people's events, oldest first, each with the room's members as they were then.

    Otherwise words to a friend who has since left would run as a task, as if the room had been private.
    """
    timeline = []
    for event in newest_first:
        if event.state_key is None:
            timeline += [(event, room)] if event.sender != bot else []
        elif event.type == "m.room.member" and event.state_key != bot:
            rest = room.others - {event.state_key}
            room = replace(room, others=rest | {event.state_key} if _was(event) in _PRESENT else rest)
    return timeline[::-1]


def is_arrival(event: Event, bot: str, *, was_invited: bool) -> bool:
    """Whether this is the bot's invitation or, without one, its joining. Nothing from before then runs."""
    is_new = event.type == "m.room.member" and event.state_key == bot and _was(event) != "join"
    return is_new and (event.text("membership") == "invite" or not was_invited)


def _was(member: Event) -> str:
    return field(member.unsigned, "prev_content", "membership", kind=str)

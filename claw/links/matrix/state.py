"""A room's state and its timeline: who could read each message, and in which order to take them. No I/O."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from claw.links.matrix.events import Event
from claw.links.rest import field

_PRESENT = ("join", "invite")  # someone who is invited can join, and read, at any moment


class Room(Struct, frozen=True):
    """A room, as far as claw cares."""

    id: str
    is_usable: bool  # the bot is in it, and it is neither encrypted nor replaced by an upgrade
    is_encrypted: bool
    is_closed: bool = False  # only those who are invited can join it or read it
    others: frozenset[str] = frozenset()  # its members, without the bot
    names: dict[str, str] = {}  # what members call themselves
    title: str = ""
    is_ours: bool = False  # the bot made it

    @property
    def peer(self) -> str | None:
        """The person whose private room this is. None if anyone else could read it."""
        return min(self.others) if self.is_closed and len(self.others) == 1 else None

    @property
    def is_abandoned(self) -> bool:
        """Whether everyone else has left, and cannot come back unless the bot invites them."""
        return self.is_closed and bool(self.names) and not self.others


def read_room(room_id: str, bot: str, state: Sequence[Event]) -> Room:
    members = (each for each in state if each.type == "m.room.member" and each.text("membership") in _PRESENT)
    names = {each.state_key or "": each.text("displayname") for each in members}
    settings = {each.type.removeprefix("m.room."): each.content for each in state if each.state_key == ""}
    is_open = field(settings, "join_rules", "join_rule", kind=str) not in ("invite", "knock", "")
    is_open |= field(settings, "history_visibility", "history_visibility", kind=str) == "world_readable"
    is_open |= any(each.type == "m.room.third_party_invite" and each.content for each in state)  # by e-mail
    return Room(
        room_id,
        is_usable=bot in names and not ("encryption" in settings or settings.get("tombstone")),
        is_encrypted="encryption" in settings,
        is_closed=not is_open,
        others=frozenset(names) - {bot},
        names=names,
        title=field(settings, "name", "name", kind=str),
        is_ours=any(each.type == "m.room.create" and each.sender == bot for each in state),
    )


def rewind(room: Room, bot: str, newest_first: Iterable[Event]) -> list[tuple[Event, Room]]:
    """Other people's events, oldest first, each with the room's members as they were then.

    Otherwise words to a friend who has since left would run as a task, as if the room had been private.
    A message comes as last edited. That edit goes just before it, in case claw has the message already.
    """
    timeline: dict[str, tuple[Event, Room]] = {}  # by id, or for an edit by its sender and target
    for event in newest_first:
        if event.type == "m.room.member" and event.state_key and event.state_key != bot:
            rest = room.others - {event.state_key}
            room = replace(room, others=rest | {event.state_key} if _was(event) in _PRESENT else rest)
        elif event.state_key is not None or event.sender == bot:
            continue
        elif target := event.target("m.replace"):
            timeline.setdefault(f"{event.sender} {target}", (event, room))
        elif edit := timeline.pop(f"{event.sender} {event.event_id}", None):
            timeline[event.event_id] = event.as_edited(edit[0].content), room
            timeline[edit[0].event_id] = edit
        else:
            timeline[event.event_id] = event, room
    return [*timeline.values()][::-1]


def without_words(event: Event) -> Event:
    """All that claw needs of a stranger's event. It is small, whatever they have put in it."""
    thread = {"rel_type": "m.thread", "event_id": event.target("m.thread")}
    content = {"msgtype": "m.text", "m.relates_to": thread, "membership": event.text("membership")[:10]}
    before = {"prev_content": {"membership": _was(event)[:10]}}
    return replace(event, content=content, unsigned=before, redacts=None)


def is_arrival(event: Event, bot: str, *, was_invited: bool) -> bool:
    """Whether this is the bot's invitation or, without one, its joining. Nothing from before then runs."""
    is_new = event.type == "m.room.member" and event.state_key == bot and _was(event) != "join"
    return is_new and (event.text("membership") == "invite" or not was_invited)


def _was(member: Event) -> str:
    return field(member.unsigned, "prev_content", "membership", kind=str)

"""The switches in the paired service's app. They only ever take access away."""

from msgspec import Struct
from msgspec.structs import replace

from claw.core.inbound import Frame, Inbound


class Switches(Struct, frozen=True, kw_only=True):
    """The defaults are those of a node that has heard nothing: it serves its owner alone."""

    running: bool = True
    private: bool = False
    group: bool = False
    room: bool = False
    discussion: bool = False


ALL_ON = Switches(private=True, group=True, room=True, discussion=True)


def screen(event: Inbound, switches: Switches, owner: str) -> Inbound:
    return event if _lets_in(event, switches, owner) else replace(event, barred=True)


def _lets_in(event: Inbound, switches: Switches, owner: str) -> bool:
    if not switches.running:
        return False
    if event.ref.sender == owner:
        return True
    if isinstance(event, Frame):
        return switches.discussion
    return {"private": switches.private, "group": switches.group, "room": switches.room}[event.chat.kind]

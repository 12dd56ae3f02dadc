"""The switches in the paired service's app. They only ever take access away."""

from msgspec import Struct
from msgspec.structs import replace

from claw.core.inbound import AppRequest, Frame, Inbound

_CATALOG_REQUEST = "discussion_model_catalog_request"  # from the app's model picker, despite its name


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


def _is_reset(event: Inbound) -> bool:
    if isinstance(event, Frame):
        return bool(event.relayed_by) and event.fields.get("action") == "reset_session"
    return isinstance(event, AppRequest) and event.action == "reset"


def _lets_in(event: Inbound, switches: Switches, owner: str) -> bool:
    if _is_reset(event):
        return True  # or a room would get back, with the switch, a thread that it had cleared
    if isinstance(event, Frame) and event.fields.get("msg_type") != _CATALOG_REQUEST:
        return switches.running and switches.discussion
    if event.ref.sender == owner:
        return switches.running or isinstance(event, AppRequest | Frame)  # these start no turn
    by_kind = {"private": switches.private, "group": switches.group, "room": switches.room}
    return switches.running and (
        by_kind[event.chat.kind] or (isinstance(event, Frame) and switches.discussion)
    )

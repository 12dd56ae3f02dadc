"""Which rooms are private."""

import pytest

from claw.links.matrix.events import Event
from claw.links.matrix.state import read_room


def member(user, membership):
    return Event("m.room.member", state_key=user, content={"membership": membership, "displayname": None})


def setting(name, **content):
    return Event(f"m.room.{name}", state_key="", content=content)


@pytest.mark.parametrize(
    ("more", "peer"),
    [
        (setting("join_rules", join_rule="invite"), "@ann"),
        (member("@bob", "leave"), "@ann"),
        (member("@bob", "knock"), "@ann"),
        (member("@bob", "invite"), None),
        (member("@bob", "join"), None),
        (setting("join_rules", join_rule="restricted"), None),
        (Event("m.room.third_party_invite", state_key="token", content={"display_name": "b…"}), None),
        (setting("history_visibility", history_visibility="world_readable"), None),
    ],
)
def test_a_room_is_private_only_if_no_third_person_can_read_it(more, peer):
    assert read_room("!room", "@bot", [member("@bot", "join"), member("@ann", "invite"), more]).peer == peer


def test_a_room_is_unusable_without_the_bot_or_with_any_encryption_event():
    rooms = (
        [member("@bot", "join")],
        [member("@bot", "leave")],
        [member("@bot", "join"), setting("encryption")],
    )
    assert [read_room("!room", "@bot", state).is_usable for state in rooms] == [True, False, False]

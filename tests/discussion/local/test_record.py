"""A roundtable's record: how it begins, how it is stored, and how it is shown."""

import pytest
from msgspec.structs import replace

from claw.core.roundtable import RoundtableFailed, SeatSpec
from claw.core.turns import BUILTIN
from claw.discussion.local.record import checkpoint_markdown, fallback_minutes, read_record
from tests.discussion.local.rig import SEATS, open_rig
from tests.discussion.rig import WORKSPACE

# As the released version stored it.
RELEASED = (
    b'{"version":1,"topic":"Tea","language":"en","cap":3,"members":[{"speaker":{"name":"Claude",'
    b'"role":"Architect"},"instructions":"Propose a concrete approach, and say how it fits what exists.",'
    b'"agent":"claude","model":null},{"speaker":{"name":"Codex","role":"poet"},'
    b'"instructions":"Argue as someone in this role would.","agent":"builtin","model":"small"}],'
    b'"host":{"speaker":{"name":"Host","role":"Moderator"},"instructions":"Sum up fairly,'
    b' and take no side.","agent":"claude","model":null},"said":[{"memberId":"Claude",'
    b'"content":"As Architect, in round 1 I have heard 0 contributions.","round":1},{"memberId":"Codex",'
    b'"content":"As poet, in round 1 I have heard 1 contributions.","round":1}],"summaries":[{"round":1,'
    b'"memberPositions":[{"memberId":"Claude","position":"As Architect,'
    b' in round 1 I have heard 0 contributions."},{"memberId":"Codex","position":"As poet,'
    b' in round 1 I have heard 1 contributions."}],"agreements":["Start small."],'
    b'"disagreements":["Whether a cache is needed."],"openQuestions":["How large is the load?"],'
    b'"recommendation":"continue"}],"interjections":[{"round":1,"content":"Green"}],"closed":false}'
)


async def test_the_stored_json_is_as_released(autojump_clock):
    async with open_rig() as rig:
        roundtable = rig.convene(SEATS[1:])
        await roundtable.play_round(rig.emit)
        roundtable.interject("Green")
        assert roundtable.save() == rig.roundtables.resume(RELEASED, WORKSPACE).save() == RELEASED


async def test_a_record_that_is_damaged_or_newer_is_refused():
    async with open_rig() as rig:
        saved = rig.convene().save()
        for bad in (b"", b"\xff", saved[:-5], saved.replace(b'"version":1', b'"version":2')):
            with pytest.raises(RoundtableFailed):
                rig.roundtables.resume(bad, WORKSPACE)


async def test_names_and_roles_are_distinct():
    seats = [
        SeatSpec("Host"),
        SeatSpec(BUILTIN),
        SeatSpec("codex", role="ARCHITECT"),
        SeatSpec("Codex 1", role="质疑者"),
    ]
    async with open_rig() as rig:
        record = read_record(rig.convene(seats).save())
    names = [one.speaker.name for one in (*record.members, record.host)]
    assert names == ["Host 1", "Codex 2", "Codex 3", "Codex 1", "Host"]
    assert [one.speaker.role for one in record.members] == ["Pragmatist", "Tester", "ARCHITECT", "质疑者"]


@pytest.mark.parametrize(
    ("changes", "ending"),
    [
        ({}, "The host suggests another round."),
        ({"next_focus": "the\n{cost}"}, "The host suggests another round, focusing on: the {cost}"),
        ({"recommendation": "finish", "next_focus": "cost"}, "The host suggests finishing here."),
        ({"round": 3}, "- How large is the load?"),
    ],
)
def test_a_checkpoint_ends_with_the_hosts_advice_unless_no_round_is_left(changes, ending):
    record = read_record(RELEASED)
    record = replace(record, summaries=(replace(record.summaries[0], **changes),))
    assert checkpoint_markdown(record).endswith(f"\n{ending}")


def test_fallback_minutes_keep_the_users_interjections():
    assert "**Your comments**\n\n- Green\n\n## Conclusion" in fallback_minutes(read_record(RELEASED))

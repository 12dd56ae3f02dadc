"""Which invitations are accepted, and what a flood of them or a dead room can do."""

from types import SimpleNamespace

import trio

from claw.links.background import BackgroundCalls
from claw.links.invitations import MAX_KEPT, PAIRING_WINDOW, Invitations
from claw.links.rest import StatusError
from claw.net.http import Response


async def test_strangers_and_dead_rooms_keep_no_allowed_user_out(autojump_clock):
    notes, codes, joins = {}, [], []
    port = SimpleNamespace(
        recall=notes.get, remember=notes.__setitem__, allows="ann".__eq__, awaits_pairing=lambda: bool(codes)
    )

    async def join(room, inviter):
        joins.append(room)
        if room == "slow":
            await trio.sleep_forever()
        if room == "gone":
            raise StatusError(Response(404, b""))

    before = Invitations(port, trio.current_time)
    for room in "slow", "gone", "good":
        before.add(room, "ann", is_direct=False, is_old=False)
    for number in range(2 * MAX_KEPT):
        before.add(f"spam {number}", "mallory", is_direct=True, is_old=False)

    invitations = Invitations(port, trio.current_time)  # after a restart
    assert len(invitations) == MAX_KEPT
    async with trio.open_nursery() as nursery:
        nursery.start_soon(invitations.keep_accepting, join, BackgroundCalls("account", nursery))
        await trio.sleep(PAIRING_WINDOW)
        invitations.add("pairing", "bob", is_direct=True, is_old=False)
        await trio.sleep(60)
        assert sorted(joins) == ["gone", "good", "slow"] and "gone" not in invitations
        codes.append("code")
        await trio.sleep(60)
        nursery.cancel_scope.cancel()
    assert joins[3:] == ["pairing"]

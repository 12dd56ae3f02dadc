"""The bookkeeping that all live agents share. `test_contract_approvals.py` tries it on the real programs."""

from functools import partial
from pathlib import Path

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from claw.agents import approvals
from claw.agents.approvals import MAX_OPEN, OpenRequests, ThreadGrants, seek_approval
from claw.agents.line_buffer import CUT_MARK
from claw.core.turns import Permission, TurnRequest, Workspace


async def yes():
    return "yes"


async def test_a_request_gets_one_answer_and_too_many_are_refused(nursery):
    requests, sent = OpenRequests(nursery), []
    requests.start("quick", yes, sent.append, "no")
    await wait_all_tasks_blocked()
    for number in range(MAX_OPEN + 1):
        requests.start(number, trio.sleep_forever, sent.append, number)
    assert sent == ["yes", MAX_OPEN]
    requests.close()
    requests.close()
    requests.start("late", yes, sent.append, "too late")
    await wait_all_tasks_blocked()
    assert sent == ["yes", MAX_OPEN, *range(MAX_OPEN), "too late"]
    assert not nursery.child_tasks


@pytest.mark.parametrize("refuse", [False, True])
async def test_a_withdrawal_ends_just_the_requests_with_its_key(nursery, refuse):
    requests, sent = OpenRequests(nursery), []
    for key in "aba":
        requests.start(key, trio.sleep_forever, sent.append, key)
    await wait_all_tasks_blocked()
    requests.withdraw("a", refuse=refuse)
    await wait_all_tasks_blocked()
    assert (sent, len(nursery.child_tasks)) == (["a", "a"] * refuse, 1)


async def test_a_stop_outranks_a_yes_and_nothing_is_sent_before_the_close():
    async def yes_as_the_turn_is_stopped():
        turn.cancel_scope.cancel()
        return "yes"

    sent = []
    async with trio.open_nursery() as turn:
        requests = OpenRequests(turn)
        requests.start("key", yes_as_the_turn_is_stopped, sent.append, "no")
    assert sent == []
    requests.close()
    assert sent == ["no"]


async def test_a_grant_holds_in_its_thread_until_newer_ones_push_it_out(monkeypatch):
    monkeypatch.setattr(approvals, "MAX_GRANTS", 2)
    grants, asked = ThreadGrants(), []

    async def approve(thread, permission):
        asked.append(thread + permission.subject)
        return "thread"

    for thread, command in ("a1", "a1", "b1", "a2", "b1", "a1"):
        request = TurnRequest("", Workspace(Path()), thread, approve=partial(approve, thread))
        request, _ = grants.apply_to(request, print)
        assert await request.approve(Permission("command", command)) == "thread"
    assert asked == ["a1", "b1", "a2", "a1"]


async def test_nobody_can_approve_what_claw_kept_only_the_start_of():
    async def approve(permission):
        return "once"

    assert await seek_approval(approve, Permission("command", "echo a")) == "yes"
    assert await seek_approval(approve, Permission("command", f"echo a{CUT_MARK}")) == "no"

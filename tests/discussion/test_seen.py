"""Nothing runs twice, or after its cancel."""

import pytest

from claw.discussion import seen
from claw.discussion.seen import REMEMBER_SECONDS, SeenWork
from tests.discussion.samples import assignment, cancel, parsed

WORK = parsed(assignment(stateVersion=2))


def test_work_is_refused_while_it_runs_and_for_a_while_after():
    known = SeenWork()
    assert [known.admit("s", WORK, now) for now in (0, 10_000)] == [True, False]
    known.finish("s", WORK, 10_000)
    assert [known.admit("s", WORK, 10_000 + wait) for wait in (REMEMBER_SECONDS - 1, REMEMBER_SECONDS)] == [
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("sender", "change", "admitted"),
    [
        ("s", {"stateVersion": 2}, False),
        ("s", {"stateVersion": 3, "round": 5}, False),
        ("s", {"stateVersion": 1}, True),
        ("s", {"stateVersion": 2, "round": 2}, True),
        ("s", {"stateVersion": 2, "discussionId": "d2"}, True),
        ("stranger", {"stateVersion": 2}, True),
    ],
)
def test_a_cancel_that_comes_first_stops_only_what_it_covers(sender, change, admitted):
    known = SeenWork()
    assert known.cancel(sender, parsed(cancel(**change)), 0)
    assert known.admit("s", WORK, 0) is admitted


def test_a_cancel_for_another_room_is_ignored():
    known = SeenWork()
    known.admit("s", WORK, 0)
    assert not known.cancel("s", parsed(cancel(stateVersion=2, chatroomId="room2")), 0)
    assert not known.is_cancelled("s", WORK.envelope)


def test_when_full_it_refuses_and_forgets_nothing(monkeypatch):
    monkeypatch.setattr(seen, "MAX_WORK", 1)
    known = SeenWork()
    assert [known.admit(sender, WORK, 0) for sender in ("s", "t", "s")] == [True, False, False]

import pytest

from claw.discussion import ledger
from claw.discussion.ledger import LIFETIME, Ledger
from tests.discussion.strategies import assignment, cancel, parsed

WORK = parsed(assignment(stateVersion=2))


def test_work_is_refused_while_it_runs_and_for_a_while_after():
    book = Ledger()
    assert [book.admit("s", WORK, now) for now in (0, 10_000)] == [True, False]
    book.finish("s", WORK, 10_000)
    assert [book.admit("s", WORK, 10_000 + wait) for wait in (LIFETIME - 1, LIFETIME)] == [False, True]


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
    book = Ledger()
    assert book.cancel(sender, parsed(cancel(**change)), 0)
    assert book.admit("s", WORK, 0) is admitted


def test_a_cancel_for_another_room_is_ignored():
    book = Ledger()
    book.admit("s", WORK, 0)
    assert not book.cancel("s", parsed(cancel(stateVersion=2, chatroomId="room2")), 0)
    assert not book.is_cancelled("s", WORK.envelope)


def test_a_full_ledger_refuses_and_forgets_nothing(monkeypatch):
    monkeypatch.setattr(ledger, "MAX_KEYS", 1)
    book = Ledger()
    assert [book.admit(sender, WORK, 0) for sender in ("s", "t", "s")] == [True, False, False]

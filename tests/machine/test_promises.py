"""The quick run of the state machine, and proof that it can fail and that a failure replays."""

import hashlib
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import pytest

from claw.chat.access import Roster
from claw.core.link import SendLater
from claw.delivery.outbox import Outbox
from claw.store.messages import Messages
from tests.machine.promises import Broken
from tests.machine.search import search


def no_deduplication(record=Messages.record):
    return patch.object(Messages, "record", lambda self, event: record(self, event) or True)


def no_retries(hand_over=Outbox._hand_over):
    async def once(self, chat, item):
        with suppress(SendLater):
            return await hand_over(self, chat, item)

    return patch.object(Outbox, "_hand_over", once)


def no_gate():
    return patch.object(Roster, "allows", lambda self, user: True)


def no_pause():
    return patch.object(Outbox, "pause_flood", lambda self, chat: False)


def no_edits():
    return patch("claw.chat.revisions.edited", lambda part, edit: part)


def fingerprint_of_a_failure():
    """Every send and turn of every run up to the failure, with its time, and the failure itself."""
    traces = []
    with no_deduplication(), pytest.raises(Broken) as failure:
        search(1, runs=200, steps=25, traces=traces)
    assert any(traces)
    return hashlib.sha256(repr((traces, failure.value.args)).encode()).hexdigest()


def test_the_promises_hold():
    seen = search(2, runs=30, steps=40) + search(3, runs=30, steps=40)  # one seed may miss a rare step
    assert all(
        seen[what]
        for what in (
            "answered messages",
            "stopped messages",
            "restarts",
            "roundtables",
            "approvals",
            "pauses",
            "files",
            "retries",
            "pastes",
            "edits",
        )
    )


@pytest.mark.parametrize(
    ("damage", "promises"),
    [(no_deduplication, {1, 3, 4}), (no_retries, {2, 3}), (no_pause, {4}), (no_gate, {5})],
)
def test_damage_is_caught(damage, promises):
    with damage(), pytest.raises(Broken) as failure:
        search(1, runs=200, steps=25)
    assert failure.value.promise in promises


def test_a_lost_edit_is_caught():
    with no_edits(), pytest.raises(AssertionError, match="ran despite edit"):
        search(1, runs=200, steps=25)


def test_a_failure_replays_from_its_seed_in_other_processes():
    program = f"import {__name__} as test; print(test.fingerprint_of_a_failure())"
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", program],
            cwd=Path(__file__).parents[2],
            env=os.environ | {"PYTHONHASHSEED": order},
        )
        for order in "12"
    )
    assert first == second != b""

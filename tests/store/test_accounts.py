import pytest

from claw.chat.access import issue_code, redeem_code
from claw.core.inbound import Message
from claw.core.keys import ChatKey, MessageRef
from claw.core.outbound import Text
from tests.store.rig import set_failing

OLD, OTHER = "telegram:a", "telegram:b"
BOTS = {OLD: "1", OTHER: "2"}
NOTHING = (False, None, 0, None)
EVERYTHING = (True, "7", 1, "zh")


def message(account):
    return Message(chat=ChatKey(account, "private", "42"), ref=MessageRef("1", "42", 0), text="hi")


def left_by(store, account):
    return (
        store.access.is_paired(account, "42"),
        store.notes.get(account, "cursor"),
        store.unsent.count(account),
        store.chats.language(message(account).chat),
    )


@pytest.fixture
def store(store):
    store.accounts.settle(BOTS)
    for account in BOTS:
        store.access.pair(account, "42")
        store.notes.put(account, "cursor", "7")
        store.unsent.add(message(account).chat, Text("private"))
        store.chats.set_language(message(account).chat, "zh")
        store.messages.record(message(account))
    return store


def test_a_restart_keeps_everything_even_of_an_account_left_out(store):
    store.accounts.settle({OLD: "1"})
    assert left_by(store, OLD) == left_by(store, OTHER) == EVERYTHING


def test_a_namesake_inherits_nothing_that_a_running_claw_wrote_after_the_removal(store):
    old_code = issue_code(store, OLD)
    store.accounts.retire(OLD)
    assert not store.access.is_paired(OLD, "42")
    new_code = issue_code(store, OLD)
    store.notes.put(OLD, "cursor", "8")
    store.accounts.settle(BOTS)
    assert (left_by(store, OLD), left_by(store, OTHER)) == (NOTHING, EVERYTHING)
    assert store.messages.knows(message(OLD))  # the same bot, which must not run it again
    assert not redeem_code(store, OLD, "42", old_code)
    assert redeem_code(store, OLD, "42", new_code)
    store.accounts.settle(BOTS)
    assert store.access.is_paired(OLD, "42")


def test_another_bot_under_an_old_name_starts_afresh(store):
    store.accounts.settle(BOTS | {OLD: "3"})
    assert (left_by(store, OLD), left_by(store, OTHER)) == (NOTHING, EVERYTHING)
    assert not store.messages.knows(message(OLD))


def test_a_note_that_the_store_refused_is_read_back_and_goes_with_the_next(store):
    set_failing(store, True)
    store.notes.put(OLD, "cursor", "8")
    assert store.notes.get(OLD, "cursor") == "8"
    set_failing(store, False)
    store.notes.put(OTHER, "cursor", "9")
    assert store.database.read("SELECT value FROM notes WHERE name = 'cursor' ORDER BY 1") == [("8",), ("9",)]

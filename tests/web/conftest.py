from contextlib import closing

import pytest

from claw.core.inbound import Message
from claw.web.entries import key_of, ref_of
from tests.fakes.world import memory_store


@pytest.fixture
def store():
    store = memory_store()
    with closing(store.database):
        yield store


@pytest.fixture
def press(store):
    """A running round of a roundtable that a button began."""
    chat = store.web_chats.create()
    pressed = Message(chat=key_of(chat), ref=ref_of(chat, "press.1", 0), text="/continue", pressed=True)
    store.messages.record(pressed)
    store.messages.mark(pressed.chat, pressed.ref, "running")
    return pressed

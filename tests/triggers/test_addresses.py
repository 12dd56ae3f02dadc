from contextlib import closing

import pytest

from claw.chat.access import Policy, Roster
from claw.core.inbound import Message
from claw.core.keys import ChatKey, MessageRef
from claw.triggers.addresses import SCRIPTS_CHAT, AddressBook, UnknownChat, address_of
from tests.fakes.world import memory_store

WORK, HOME = "telegram:work", "feishu:home"
TOPIC = ChatKey(WORK, "group", "-100", "7")


@pytest.fixture
def store():
    store = memory_store()
    with closing(store.database):
        yield store


def book(store, *accounts, **policies):
    policies |= dict.fromkeys(accounts, Policy())
    return AddressBook(store, {name: Roster(name, policies, store) for name in policies})


def wrote(store, chat, state="answered"):
    message = Message(chat=chat, ref=MessageRef(address_of(chat), "someone", 0), text="/help")
    store.messages.record(message)
    store.messages.mark(chat, message.ref, state)


def test_an_owner_who_has_only_paired_is_the_default_and_a_later_bot_does_not_move_it(store):
    with pytest.raises(UnknownChat, match="claw pair"):
        book(store, WORK, HOME).find(None)
    store.access.pair(HOME, "ou_A")
    store.access.pair(WORK, "1")
    both = book(store, WORK, HOME)
    assert both.find(None) == ChatKey(HOME, "private", "ou_A")
    assert [(chat.address, chat.default) for chat in both.listing()] == [
        ("feishu:home/ou_A", True),
        ("telegram:work/1", False),
        ("web/scripts", False),
    ]
    assert both.find("Telegram") == both.find("work") == ChatKey(WORK, "private", "1")


def test_with_only_the_web_chat_scripts_get_a_chat_of_their_own(store):
    chat = store.web_chats.create()
    store.web_chats.rename(chat, "修复 Login")
    assert book(store).find(None) == book(store).find("web") == SCRIPTS_CHAT
    assert book(store).find("web/修复 login").peer == book(store).find(f"web/{chat}").peer == chat


@pytest.mark.parametrize(
    "typed",
    ["telegram:work/group:-100/7", "\ufeff Telegram：Work ／ -100／７ \r\n", "work/GROUP:-100/7/"],
)
def test_an_address_works_as_people_type_it(store, typed):
    wrote(store, TOPIC)
    assert book(store, WORK).find(typed) == TOPIC


def test_each_listed_address_finds_its_own_chat(store):
    chats = [
        ChatKey("im", kind, peer) for kind in ("private", "group") for peer in ("a", "A", "a/b c", "group:a")
    ]
    for chat in chats:
        wrote(store, chat)
    open_to_all = book(store, im=Policy(("*",)))
    assert [open_to_all.find(address_of(chat)) for chat in chats] == chats


def test_strangers_and_groups_that_were_only_overheard_are_unknown(store):
    store.access.pair(WORK, "1")
    wrote(store, ChatKey(WORK, "private", "2"))  # who has since been revoked
    wrote(store, TOPIC, "ignored")
    for typed in "work/2", "work/3", "work/-100/7", "slack/1", "", "web/none":
        with pytest.raises(UnknownChat, match="claw chats"):
            book(store, WORK).find(typed)


def test_an_id_with_punctuation_needs_no_escapes(store):
    store.access.pair("matrix:main", "@ann:example.org")
    room = ChatKey("matrix:main", "group", "!room:example.org", "$root")
    wrote(store, room)
    matrix = book(store, "matrix:main")
    assert matrix.find("matrix/@ann:example.org").peer == "@ann:example.org"
    assert matrix.find("matrix/!room:example.org/$root") == matrix.find(address_of(room)) == room

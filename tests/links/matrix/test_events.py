"""Reading messages as Matrix's apps write them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw.core.files import Attachment
from claw.core.inbound import Quote, Unsupported
from claw.core.keys import ChatKey
from claw.links.matrix.events import AUTOMATED, Event, read_message

BOT, GROUP = "@claw:example.org", ChatKey("matrix:work", "group", "!room")
NAMES_US, NAMES_BOB = {"m.mentions": {"user_ids": [BOT]}}, {"m.mentions": {"user_ids": ["@bob:example.org"]}}
REPLY = {"m.relates_to": {"m.in_reply_to": {"event_id": "$earlier"}}}


def event(body, more=(), sender="@ann:example.org", **envelope):
    content = {"msgtype": "m.text", "body": body} | dict(more)
    return Event("m.room.message", "$id", sender, content=content, **envelope)


def read(body, more=(), quoted=None):
    return read_message(event(body, more), GROUP, quoted, BOT, "Claw")


def pill(user, label):
    return f'<a href="https://matrix.to/#/{user}">{label}</a>'


@pytest.mark.parametrize(
    ("body", "more", "text"),
    [
        ("Claw: fix it", NAMES_US, "fix it"),
        ("Claw !stop", NAMES_US, "/stop"),
        ("Claw修一下", NAMES_US, "修一下"),
        ("fix it Claw", NAMES_US, "fix it"),
        ("can Claw fix it?", NAMES_US, "can Claw fix it?"),
        ("Clawback is broken", NAMES_US, "Clawback is broken"),
        ("旧名字：修一下", {"formatted_body": pill("%40claw%3Aexample.org", "旧名字")}, "修一下"),
        (f"[Claw](https://matrix.to/#/{BOT}) ！stop", {}, "/stop"),
        (f"{BOT.upper()}: a\n  b", {}, "a\n  b"),
        ("@claw，修一下", {}, "修一下"),
        ("claw: fix it", {}, "fix it"),
        ("!status", {}, "/status"),
    ],
)
def test_each_way_to_address_the_bot_leaves_only_the_words(body, more, text):
    message = read(body, more)
    assert (message.text, message.addressed, message.for_others) == (text, True, False)


@pytest.mark.parametrize(
    ("body", "more", "for_others"),
    [
        ("claw is slow today", {}, False),
        ("!important", {}, False),
        ("@room lunch", {"m.mentions": {"room": True}}, False),
        ("@claw:example.org.evil.com hi", {}, False),
        ("ask Bob", NAMES_BOB, False),
        ("Bob: lunch?", {"formatted_body": pill("@bob:example.org", "Bob")}, True),
        ("!help", NAMES_BOB | REPLY, True),
        (
            f"> <@bob:x> {BOT} hi\n\nno",
            REPLY | {"formatted_body": f"<mx-reply>{pill(BOT, 'x')}</mx-reply>"},
            False,
        ),
    ],
)
def test_talk_among_people_is_not_for_the_bot(body, more, for_others):
    message = read(body, more)
    assert (message.addressed, message.for_others) == (False, for_others)


def test_a_blank_label_matches_nothing_and_only_an_id_names_a_thread():
    assert read("a  ", {"formatted_body": pill(BOT, " ")}).text == "a  "  # else each space is tried in turn
    for root in "$" + "a" * 255, "$\0", "!room":
        assert not event("", {"m.relates_to": {"rel_type": "m.thread", "event_id": root}}).target("m.thread")


def test_a_reply_loses_an_older_apps_copy_of_the_quote_but_not_a_typed_one():
    message = read(f"> <{BOT}> a\n> b\n\n> mine\n!stop", REPLY, event("a\nb", sender=BOT))
    assert (message.text, message.addressed) == ("> mine\n!stop", True)
    assert message.quote == Quote(BOT, "a\nb", is_ours=True)
    assert read("> <@a:b> pasted\n\nlog").text == "> <@a:b> pasted\n\nlog"


def test_files_voice_notes_and_what_is_no_prompt():
    file = {"msgtype": "m.file", "url": "mxc://a/b", "info": {"size": 3}}
    assert (read("a.txt", file).text, read("see", file | {"filename": "a.txt"}).text) == ("", "see")
    assert read("a.txt", file).attachments == (Attachment("a.txt", handle="mxc://a/b", size=3),)
    audio = {"msgtype": "m.audio", "url": "mxc://a/b", "info": None}
    assert not read("a.ogg", audio).attachments[0].is_voice
    assert read("a.ogg", audio | {"org.matrix.msc3245.voice": {}}).attachments[0].is_voice
    assert isinstance(read("here", {"msgtype": "m.location"}), Unsupported)
    assert read(f"{BOT} hi", {"msgtype": "m.notice"}) is None
    assert read("hi", {AUTOMATED: True}).from_bot and not read("hi").from_bot


def test_an_edit_neither_moves_a_message_nor_revives_a_deleted_one():
    new = {"m.new_content": {"msgtype": "m.text", "body": "new", "m.relates_to": {"rel_type": "m.thread"}}}
    bundled = {"m.relations": {"m.replace": {"content": new}}}
    edited = event("old", REPLY, unsigned=bundled).as_edited()
    assert (edited.text("body"), edited.quoted()) == ("new", "$earlier")
    assert Event(content={}, unsigned=bundled).as_edited().content == {}


KEYS = "msgtype body formatted_body filename url info m.mentions user_ids m.relates_to m.in_reply_to event_id"
ANYTHING = st.recursive(
    st.none() | st.integers() | st.sampled_from(["m.text", "m.file", "$a", BOT]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner),
)


@given(st.sampled_from(["m.text", "m.file"]), st.dictionaries(st.sampled_from(KEYS.split()[1:]), ANYTHING))
def test_any_content_reads_as_text(kind, content):
    odd = event("", content | {"msgtype": kind})
    message = read_message(odd, GROUP, odd, BOT, "(")
    assert isinstance(message.text, str) and isinstance(message.quote.text, str)

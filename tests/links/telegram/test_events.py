import msgspec
import pytest

from claw.core.inbound import Forward, Quote, Unsupported
from claw.links.telegram.events import UpdateReader
from claw.links.telegram.wire import Update, User
from tests.fakes.telegram import ALICE, BOB, FORUM, GROUP
from tests.fakes.telegram.people import People, origin, user
from tests.fakes.telegram.state import BOT, Sent, Upload

NAME = "@claw_test_bot"


@pytest.fixture
def app():
    return People()


def read(*updates, now=0, allows=bool):
    reader = UpdateReader("telegram:main", User(BOT, True, NAME[1:]), allows=allows)
    return reader.read([msgspec.convert(update, Update) for update in updates], now)


def ours(text="Done.", chat=GROUP):
    return Sent(900, chat, "sendMessage", 0, text=text, buttons={"Allow": "/approve k3"})


@pytest.mark.parametrize(
    ("typed", "text", "addressed"),
    [
        (f"{NAME} fix it", "fix it", True),
        (f"😀𠮷 {NAME.upper()}，修一下", "😀𠮷 修一下", True),
        (f"fix it {NAME}", "fix it", True),
        (f"{NAME} /stop", "/stop", True),
        (f"/model{NAME} fast", "/model fast", True),
        ("/status", "/status", True),
        ("/status@other_bot", "/status@other_bot", False),
        (f"{NAME}2 fix it", f"{NAME}2 fix it", False),
        ("try /status", "try /status", False),
    ],
)
def test_a_group_message_is_ours_by_mention_or_command(app, typed, text, addressed):
    event = read(app.say(typed, chat=GROUP))
    assert (event.text, event.addressed) == (text, addressed)


def test_a_mention_by_id_counts_and_one_in_code_does_not(app):
    by_id = {"type": "text_mention", "offset": 0, "length": 4, "user": user(BOT)}
    assert read(app.say("Claw go", chat=GROUP, entities=[by_id])).addressed
    code = {"type": "code", "offset": 0, "length": len(NAME)}
    assert not read(app.say(NAME, chat=GROUP, entities=[code])).addressed


def test_a_reply_to_us_is_ours_unless_it_commands_another_bot(app):
    event = read(app.say("why?", chat=GROUP, reply_to=ours()))
    assert (event.addressed, event.quote, event.chat.topic) == (
        True,
        Quote(str(BOT), "Done.", is_ours=True),
        "",
    )
    assert not read(app.say("/tr@other_bot", chat=GROUP, reply_to=ours())).addressed


@pytest.mark.parametrize("chat", [FORUM, ALICE])
def test_a_topics_opening_notice_is_no_quote(app, chat):
    event = read(app.say("hello", chat=chat, topic=7))
    assert (event.chat.topic, event.quote) == ("7", None)


def test_a_quote_brings_its_selected_words_and_its_file(app):
    earlier = app.send_document("a.txt", b"a", caption="one two", sender=BOB, chat=GROUP)
    quote = read(app.say(f"{NAME} this", chat=GROUP, reply_to=earlier, quote={"text": "two"})).quote
    assert (quote.sender, quote.text, quote.attachments[0].name) == (str(BOB), "two", "a.txt")


@pytest.mark.parametrize(
    ("source", "author"),
    [
        ({"sender_user": {"id": 5, "first_name": "Ann", "last_name": "Lee"}}, "Ann Lee"),
        (origin("Shy Sam"), "Shy Sam"),
        ({"sender_chat": {"id": -5, "title": "Ops"}, "author_signature": "Kim"}, "Ops (Kim)"),
        (origin(-1005), "News"),
    ],
)
def test_a_forward_has_its_author_and_is_never_a_command(app, source, author):
    event = read(app.type("/allow __all__", forward_origin=source))
    assert (event.text, event.quote, event.room_left) == ("", None, None)
    assert event.forwards == (Forward(author, "/allow __all__"),)


def test_a_forward_in_a_group_is_not_for_us_even_if_it_names_us(app):
    event = read(*app.forward(f"{NAME} do it", chat=GROUP))
    assert (event.addressed, event.forwards[0].text) == (False, f"{NAME} do it")


def test_a_forwarded_album_keeps_its_files_and_every_caption(app):
    event = read(*app.forward((b"1", "`one`"), b"2", (b"3", "three"), as_album=True))
    [forward] = event.forwards
    assert (forward.text, event.attachments) == ("`one`\nthree", ())
    assert [app.files[file.handle] for file in forward.attachments] == [b"1", b"2", b"3"]


@pytest.mark.parametrize(
    ("thing", "trace"),
    [
        ({"sticker": {"emoji": "👍"}}, "[Sticker: 👍]"),
        (
            {"poll": {"question": "Ship?", "options": [{"text": "Yes"}, {"text": "No"}]}},
            "[Poll: Ship?, Yes, No]",
        ),
        ({"location": {"latitude": 1.5, "longitude": 0.0}}, "[Location: 1.5, 0.0]"),
        ({"contact": {"first_name": "Ann", "phone_number": "+1"}}, "[Contact: Ann, +1]"),
        ({"paid_media": {}, "caption": "look"}, "[Paid media]\nlook"),
    ],
)
def test_what_cannot_be_read_leaves_a_trace_in_a_forward_and_in_a_quote(app, thing, trace):
    assert read(app.say(forward_origin=origin(BOB), **thing)).forwards[0].text == trace
    assert read(app.say("this", reply_to=app.say(**thing))).quote.text == trace


@pytest.mark.parametrize(
    ("kind", "details", "name", "is_voice"),
    [
        ("voice", {}, "voice.ogg", True),
        ("video_note", {}, "voice.mp4", True),
        ("audio", {"title": "Standup", "mime_type": "audio/mp4"}, "Standup.m4a", False),
        ("video", {"file_name": "bug.mov"}, "bug.mov", False),
        ("animation", {}, "animation.mp4", False),
    ],
)
def test_sound_and_video_are_files_wherever_they_appear(app, kind, details, name, is_voice):
    def send(**how):
        return (
            app.send_voice(b"x", **how)
            if kind == "voice"
            else app.send_media(kind, b"x", details=details, **how)
        )

    forwarded, quoted = read(send(forward_origin=origin(BOB))), read(app.say("this", reply_to=send()))
    for [file] in (read(send()).attachments, forwarded.forwards[0].attachments, quoted.quote.attachments):
        assert (file.name, file.is_voice, app.files[file.handle]) == (name, is_voice, b"x")


def test_a_reply_to_our_picture_brings_it(app):
    picture = Sent(900, ALICE, "sendPhoto", 0, file=Upload("a.png", b"pixels"))
    quote = read(app.say("bigger", reply_to=picture)).quote
    assert (quote.is_ours, app.files[quote.attachments[0].handle]) == (True, b"pixels")


def test_a_reply_to_another_chat_brings_its_words_and_its_file(app):
    selection = {"text": "init.py", "entities": [{"type": "italic", "offset": 0, "length": 4}]}
    external = {"origin": origin(BOB), "document": {"file_id": "d", "file_name": "a.log"}}
    quote = read(app.say("why?", quote=selection, external_reply=external)).quote
    assert (quote.sender, quote.text, quote.attachments[0].name) == (str(BOB), "__init__.py", "a.log")


@pytest.mark.parametrize(
    ("sender", "name"),
    [({"first_name": "Ann", "last_name": "Lee"}, "Ann Lee"), ({"username": "ann"}, "ann"), ({}, "5")],
)
def test_a_speaker_in_a_group_always_has_a_name(app, sender, name):
    fields = {"from": {"id": 5, **sender}}
    assert read(app.say("hi", chat=GROUP, **fields)).sender_name == name
    assert read(app.say("hi", **fields)).sender_name == name


@pytest.mark.parametrize(
    ("typed", "for_others"),
    [
        ("/status@other_bot", True),
        ("@carol can you look?", True),
        (f"@carol and {NAME}, look", False),
        (f"{NAME} /status@other_bot", True),
        ("ask @carol", False),
        ("/status", False),
    ],
)
def test_a_group_message_can_be_plainly_for_someone_else(app, typed, for_others):
    assert read(app.say(typed, chat=GROUP)).for_others is for_others
    assert not read(app.say(typed)).for_others


def test_code_blocks_and_hidden_addresses_reach_the_agent(app):
    entities = [
        {"type": "text_link", "offset": 0, "length": 3, "url": "https://example.org/1"},
        {"type": "pre", "offset": 4, "length": 5, "language": "py"},
    ]
    event = read(app.say("see\nx = 1\nok", entities=entities))
    assert event.text == "[see](https://example.org/1)\n```py\nx = 1\n```\nok"


@pytest.mark.parametrize("typed", ["/start", NAME])
def test_the_start_button_or_our_name_alone_asks_for_help(app, typed):
    assert read(app.say(typed)).text == "/help"


def test_the_start_button_of_a_pairing_link_pairs(app):
    assert read(app.say("/start ABCD-2345-WXYZ")).text == "/pair ABCD-2345-WXYZ"
    assert read(app.say("/start the dev server")).text == "/start the dev server"
    # In a group too, so that the gate cancels a code that others have seen.
    assert read(app.say(f"/start{NAME} ABCD-2345-WXYZ", chat=GROUP)).text == "/pair ABCD-2345-WXYZ"


@pytest.mark.parametrize("kind", ["sticker", "poll", "contact", "location", "story", "rich_message"])
def test_what_cannot_be_read_is_unsupported(app, kind):
    assert isinstance(read(app.say(**{kind: {}})), Unsupported)
    assert not read(app.say(chat=GROUP, **{kind: {}})).addressed


def test_a_notice_is_no_event(app):
    assert read(app.say(chat=GROUP, new_chat_members=[user(BOB)])) is None


@pytest.mark.parametrize(("speaker", "from_bot"), [(GROUP, False), (-1005, True)])
def test_a_stand_in_is_never_the_sender(app, speaker, from_bot):
    event = read(app.say("hi", chat=GROUP, sender=1087968824, is_bot=True, sender_chat={"id": speaker}))
    assert (event.ref.sender, event.from_bot) == (str(speaker), from_bot)


def test_age_is_by_the_given_clock_and_a_press_has_none(app):
    assert read(app.say("hi", date=1000), now=1060).age == 60
    update = app.press(ours(), "Allow", sender=BOB)
    update["callback_query"]["message"]["date"] = 0
    press = read(update, now=9000)
    assert (press.age, press.ref.sent_at, press.ref.sender) == (0, 9000, str(BOB))
    assert (press.text, press.pressed, press.chat.peer) == ("/approve k3", True, str(GROUP))


@pytest.mark.parametrize(
    "costly",
    [
        {"text": "@someone " * 400},
        {"rich_message": {"blocks": [{"type": "paragraph", "text": "words"}] * 500}},
    ],
)
def test_a_stranger_is_read_no_further_than_pairing_needs(app, costly):
    def from_stranger(update):
        return read(update, allows=lambda _: False)

    long = app.say(**costly, chat=GROUP)
    assert read(long).text
    assert isinstance(from_stranger(long), Unsupported)
    assert isinstance(from_stranger(app.say(**costly, forward_origin=origin(BOB))), Unsupported)
    assert from_stranger(app.edit(long)) is None
    pairing = from_stranger(app.type(f"{NAME} **/pair ABCD**", chat=GROUP, reply_to=long))
    assert (pairing.text, pairing.quote) == ("/pair ABCD", None)


def test_a_message_brings_the_titles_of_its_group_and_topic(app):
    messages = [read(app.say("hi", **place)) for place in ({}, {"chat": GROUP}, {"chat": FORUM, "topic": 7})]
    titles = [(message.chat_title, message.topic_title) for message in messages]
    assert titles == [("", ""), ("Team", ""), ("Team", "Topic")]

import msgspec
import pytest

from claw.core.inbound import Quote, Unsupported
from claw.links.telegram.events import UpdateReader
from claw.links.telegram.wire import Update, User
from tests.fakes.telegram import ALICE, BOB, FORUM, GROUP
from tests.fakes.telegram.people import People, user
from tests.fakes.telegram.state import BOT, Sent

NAME = "@claw_test_bot"


@pytest.fixture
def app():
    return People()


def read(*updates, now=0):
    reader = UpdateReader("telegram:main", User(BOT, True, NAME[1:]))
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
    assert (event.addressed, event.quote, event.chat.topic) == (True, Quote(str(BOT), "Done."), "")
    assert not read(app.say("/tr@other_bot", chat=GROUP, reply_to=ours())).addressed


@pytest.mark.parametrize("chat", [FORUM, ALICE])
def test_a_topics_opening_notice_is_no_quote(app, chat):
    event = read(app.say("hello", chat=chat, topic=7))
    assert (event.chat.topic, event.quote) == ("7", None)


def test_a_quote_brings_its_selected_words_and_its_file(app):
    earlier = app.send_document("a.txt", b"a", caption="one two", sender=BOB, chat=GROUP)
    quote = read(app.say(f"{NAME} this", chat=GROUP, reply_to=earlier, quote={"text": "two"})).quote
    assert (quote.sender, quote.text, quote.attachments[0].name) == (str(BOB), "two", "a.txt")


def test_forwarded_words_are_a_quote_and_never_a_command(app):
    event = read(app.say("/approve", forward_origin={"type": "user", "sender_user": user(BOB)}))
    assert (event.text, event.quote) == ("", Quote(str(BOB), "/approve"))


def test_code_blocks_and_hidden_addresses_reach_the_agent(app):
    entities = [
        {"type": "text_link", "offset": 0, "length": 3, "url": "https://example.org/1"},
        {"type": "pre", "offset": 4, "length": 5, "language": "py"},
    ]
    event = read(app.say("see\nx = 1\nok", entities=entities))
    assert event.text == "see (https://example.org/1)\n```py\nx = 1\n```\nok"


@pytest.mark.parametrize("typed", ["/start", NAME])
def test_the_start_button_or_our_name_alone_asks_for_help(app, typed):
    assert read(app.say(typed)).text == "/help"


@pytest.mark.parametrize("kind", ["voice", "sticker", "video", "location", "animation", "rich_message"])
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

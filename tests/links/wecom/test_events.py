"""Reading callbacks."""

from claw.core.files import Attachment
from claw.core.inbound import Quote, Unsupported
from claw.links.wecom.events import read_event
from claw.links.wecom.wire import Frame

GROUP = {"chattype": "group", "chatid": "wr1"}


def text(words):
    return {"msgtype": "text", "text": {"content": words}}


def read(content, cmd="aibot_msg_callback"):
    return read_event(Frame(cmd, body={"msgid": "m", "from": {"userid": "alice"}} | content), "wecom:work", 1)


def test_a_group_loses_the_mention_and_a_private_chat_nothing():
    assert (read(text("@claw hi") | GROUP).text, read(text("@claw hi")).text) == ("hi", "@claw hi")


def test_a_voice_note_a_mixed_message_and_a_quote():
    voice = read({"msgtype": "voice", "voice": {"content": "/stop"}, "quote": text("earlier")})
    assert (voice.text, voice.attachments) == ("", (Attachment("", is_voice=True, transcript="/stop"),))
    assert voice.quote == Quote("alice", "earlier")
    items = [text("@claw a"), {"msgtype": "image", "image": {"url": "u", "aeskey": "k"}}, text("b"), 7]
    mixed = read({"msgtype": "mixed", "mixed": {"msg_item": items}, "quote": text("whose?")} | GROUP)
    assert (mixed.text, len(mixed.attachments), mixed.quote) == ("a\nb", 1, Quote("", "whose?"))


def test_what_is_unreadable_is_reported_and_what_is_not_for_claw_is_skipped():
    assert isinstance(read({"msgtype": "voice", "voice": {"content": " "}}), Unsupported)
    assert read({"event": {"eventtype": "enter_chat", "event_key": "/x"}}, "aibot_event_callback") is None
    for broken in {"from": "alice"}, {"msgid": "m" * 300}, {"chattype": "group"}:
        assert read(text("hi") | broken) is None

"""Merged forwards, voice notes and videos, whether sent, quoted or forwarded."""

import msgspec
import pytest
import trio

from claw.core.errors import ClawError
from claw.core.files import MAX_FILES
from claw.core.inbound import Forward
from claw.core.outbound import File
from claw.links.feishu.api import Api
from claw.links.feishu.content import MAX_CONTENT, MAX_ELEMENTS
from claw.links.feishu.fetched import MAX_FORWARDS, UNREAD_FORWARDS, FetchedMessages, read_forwards
from tests.fuzz.feishu import BOT, item
from tests.links.feishu.rig import ALICE, BOB, GROUP, PRIVATE, TEAM

CAROL = "ou_carol"


def read(*items):
    fetched = {"items": [item("om_0", "merge_forward", None), *items]}
    return read_forwards(msgspec.convert(fetched, FetchedMessages), BOT)


async def test_a_merged_forward_gives_each_authors_words_and_files_in_order(rig):
    feishu = rig.feishu
    struck = "post", {"content": [[{"tag": "text", "text": "fixed", "style": ["lineThrough"]}]]}
    inner = [(CAROL, feishu.picture(b"pixels")), (CAROL, feishu.voice(transcript="it hangs"))]
    items = [(BOB, "/stop"), (BOB, inner), (CAROL, feishu.file("a.log", b"log")), (BOB, struck)]
    message = await rig.heard(feishu.forward(ALICE, [*items, (BOB, ("sticker", {"file_key": "s"}))]))
    assert message.text == ""
    assert [(each.author, each.text) for each in message.forwards] == [
        ("Bob", "/stop"),
        ("Bob", "[a merged forward, whose messages follow: 2]"),
        *[("Carol", "")] * 3,
        ("Bob", "~~fixed~~"),
        ("Bob", "[sticker, which claw cannot read]"),
    ]
    picture, voice, file = (file for each in message.forwards for file in each.attachments)
    assert [await rig.download(picture), await rig.download(file)] == [b"pixels", b"log"]
    assert (voice.is_voice, voice.transcript, len(rig.calls("get"))) == (True, "it hangs", 1)


async def test_a_forwarded_file_that_feishu_withholds_is_refused_with_the_cure(rig):
    rig.feishu.serves_forwarded_files = False
    message = await rig.heard(rig.feishu.forward(ALICE, [(BOB, rig.feishu.picture(b"pixels"))]))
    with pytest.raises(ClawError, match="send the file by itself"):
        await rig.download(message.forwards[0].attachments[0])


def test_an_author_without_a_name_is_known_by_a_mention_or_else_by_id():
    mentions = [
        {"key": "@_user_1", "id": CAROL, "name": "Carol"},
        {"key": "@_user_2", "id": BOT.app_id, "name": "Claw"},
    ]
    assert read(
        item(
            "om_1", "text", {"text": "@_user_1 @_user_2"}, "om_0", sender={"id": "ou_dan"}, mentions=mentions
        ),
        item("om_2", "text", {"text": "yes"}, "om_0", sender={"id": CAROL}),
        item("om_3", "text", {}, "om_0", sender={"id": BOT.app_id}, deleted=True),
    ) == (Forward("ou_dan", "@Carol @Claw"), Forward("Carol", "yes"), Forward("Claw", "[a recalled message]"))


def test_what_passes_a_bound_is_left_out_in_words():
    many = read(*(item(f"om_{n + 1}", "image", {"image_key": "i"}, "om_0") for n in range(MAX_FORWARDS + 3)))
    assert [len(each.attachments) for each in many[:-1]] == [1] * MAX_FILES + [0] * (MAX_FORWARDS - MAX_FILES)
    assert many[MAX_FILES].text == f"[a picture, left out: a task takes {MAX_FILES} files]"
    assert many[-1].text.endswith("left out for their length: 3.)")
    long = read(*(item(f"om_{n}", "text", {"text": "a" * (MAX_CONTENT // 2)}, "om_0") for n in (1, 2)))
    assert [each.text[-3:] for each in long] == ["aaa", "1.)"]
    post = {"title": "many", "content": [[]] * (MAX_ELEMENTS // 2)}
    dense = read(*(item(f"om_{n}", "post", post, "om_0") for n in (1, 2, 3)))
    assert [each.text[-3:] for each in dense] == ["any", "any", "1.)"]


def test_a_cycle_ends_and_an_empty_forward_says_so():
    assert (
        len(read(item("om_1", "merge_forward", None, "om_0"), item("om_0", "merge_forward", None, "om_1")))
        == 2
    )
    assert read() == UNREAD_FORWARDS


async def test_a_forward_that_cannot_be_fetched_still_arrives_as_a_note(rig):
    rig.feishu.fail(99991672, calls=["get"])
    assert (await rig.heard(rig.feishu.forward(ALICE, [(BOB, "hi")]))).forwards == UNREAD_FORWARDS


async def test_an_unaddressed_forward_is_read_unless_it_is_a_strangers(rig):
    rig.strangers.add(BOB)
    await rig.heard(rig.feishu.forward(BOB, [(CAROL, "hi")], group=TEAM))
    assert (rig.calls("get"), rig.expected) == ([], [])
    message = await rig.heard(rig.feishu.forward(ALICE, [(CAROL, "hi")], group=TEAM))
    assert (message.addressed, message.forwards) == (False, (Forward("Carol", "hi"),))
    assert (message.sender_name, rig.expected) == ("Alice", [(GROUP, ALICE, 1)])


async def test_a_comment_is_told_to_wait_once_it_is_recorded_while_the_fetch_goes_on(
    rig, monkeypatch, idle_clock
):
    fetching, answered, expected, call = trio.Event(), trio.Event(), trio.Event(), Api.call

    async def slow(*arguments, **options):
        fetching.set()
        await answered.wait()
        return await call(*arguments, **options)

    monkeypatch.setattr(Api, "call", slow)
    monkeypatch.setattr(rig, "expect", lambda *_: expected.set())
    async with rig.disk:
        await rig.feishu.say(ALICE, "look at this")
        forward = await rig.feishu.forward(ALICE, [(BOB, "it broke")])
        await fetching.wait()
        assert not expected.is_set()
    await expected.wait()
    assert [event.text for event in rig.events] == ["look at this"]
    answered.set()
    await rig.feishu.acked(forward)
    assert rig.events[1].forwards == (Forward("Bob", "it broke"),)


async def test_a_reply_to_a_merged_forward_quotes_what_it_holds(rig):
    forward = await rig.feishu.forward(ALICE, [(BOB, "it broke"), (CAROL, rig.feishu.file("a.log", b"log"))])
    quote = (await rig.heard(rig.feishu.say(ALICE, "why?", reply_to=forward.message.id))).quote
    assert (quote.sender, quote.text, quote.is_ours) == (ALICE, "Bob: it broke\nCarol: [a.log]", False)
    assert await rig.download(quote.attachments[0]) == b"log"


@pytest.mark.parametrize("transcript", ["", "修复登录"])
async def test_a_voice_note_is_marked_whether_sent_or_quoted(rig, transcript):
    message = await rig.heard(rig.feishu.send_voice(ALICE, b"OggS!", transcript=transcript))
    [voice] = message.attachments
    assert (message.text, voice.is_voice, voice.transcript) == ("", True, transcript)
    assert await rig.download(voice) == b"OggS!"
    reply = await rig.heard(rig.feishu.say(ALICE, "do it", reply_to=message.ref.id))
    assert reply.quote.attachments == (voice,)


async def test_a_video_is_an_ordinary_file(rig):
    [video] = (await rig.heard(rig.feishu.send_video(ALICE, "crash.mp4", b"frames"))).attachments
    assert (video.name, video.is_voice, await rig.download(video)) == ("crash.mp4", False, b"frames")


@pytest.mark.parametrize("media_type", ["image/png", "text/plain"])
async def test_a_reply_to_our_own_picture_or_file_can_download_it(rig, tmp_path, media_type):
    (path := tmp_path / "made").write_bytes(b"ours")
    sent = await rig.sent(PRIVATE, File(str(path), "made", media_type, 4))
    quote = (await rig.heard(rig.feishu.say(ALICE, "improve it", reply_to=sent.id))).quote
    assert (quote.is_ours, await rig.download(quote.attachments[0])) == (True, b"ours")

import pytest
import trio

from claw.config.channels import Channel
from claw.core.errors import ClawError
from claw.core.inbound import Unsupported
from claw.core.outbound import Button, Question, Text
from claw.links.feishu import receiving
from claw.links.feishu.api import Api
from claw.links.feishu.fetched import UNREADABLE
from claw.links.feishu.lookups import Lookups
from claw.links.feishu.mentions import Bot
from tests.links.feishu.rig import ACCOUNT, ALICE, BOB, GROUP, IN_TOPIC, PRIVATE, TEAM, TOPIC, open_rig


async def test_a_split_event_is_joined_and_keeps_its_id_when_redelivered(rig):
    event = await rig.feishu.say(ALICE, "你好" * 50, pieces=7)
    await rig.feishu.redeliver(event)
    await rig.feishu.acked(event, 2)
    assert [(each.chat, each.ref.id, each.text) for each in rig.events] == [
        (PRIVATE, event.message.id, "你好" * 50)
    ] * 2


async def test_a_slow_disk_delays_the_acknowledgement_and_not_the_pings(idle_clock):
    async with open_rig(ping_interval=0.4) as rig:
        async with rig.disk:
            events = [await rig.feishu.say(ALICE, word) for word in "abc"]
            await rig.feishu.until(lambda: rig.feishu.pings > 3)
            assert not any(event.acks for event in events)
        await rig.feishu.acked(events[-1])
        assert [event.text for event in rig.events] == list("abc")


async def test_an_event_past_the_bound_is_left_for_redelivery(rig):
    acks, bot = [], Bot(ACCOUNT, "cli_1", "ou_bot", "Claw")

    async def acknowledge(taken):
        acks.append(taken)

    async with trio.open_nursery() as nursery:
        api = Api(Channel("feishu", "main", ""))
        receiver = receiving.Receiver(api, Lookups(api, bot, {}), rig, None, nursery)
        for _ in range(receiving.MAX_UNRECORDED + 1):
            receiver.take(b'{"header": {"event_id": "1", "event_type": "other"}, "event": {}}', acknowledge)
    assert acks == [True] * receiving.MAX_UNRECORDED


async def test_a_group_addresses_us_by_mention_or_by_reply_even_after_a_restart(rig):
    say = rig.feishu.say
    chatter = await rig.heard(say(BOB, "@_all lunch", group=TEAM))
    asked = await rig.heard(say(ALICE, "/status", group=TEAM, mention=True))
    assert (chatter.addressed, asked.addressed, asked.chat, asked.text) == (False, True, GROUP, "/status")
    answer = await rig.sent(GROUP, Text("All well", asked.ref))
    await rig.restart()
    reply = await rig.heard(say(ALICE, "sure?", group=TEAM, reply_to=answer.id))
    assert (reply.addressed, reply.quote.text) == (True, "All well")
    assert not (await rig.heard(say(ALICE, "yes", group=TEAM, reply_to=chatter.ref.id))).addressed


async def test_a_reply_that_may_be_for_us_is_asked_for_again(rig):
    answer = await rig.sent(GROUP, Text("Done"))
    await rig.restart()
    rig.feishu.throttle(1, calls=["get"])
    event = await rig.feishu.say(ALICE, "more", group=TEAM, reply_to=answer.id)
    assert (await rig.feishu.acked(event), rig.events) == ({"code": 500}, [])
    await rig.feishu.redeliver(event)
    await rig.feishu.acked(event, 2)
    assert rig.events[0].addressed


async def test_a_hanging_quote_is_given_up_and_holds_only_its_own_chat(rig, monkeypatch, idle_clock):
    first = await rig.heard(rig.feishu.say(ALICE, "first"))

    async def hang(*_, **__):
        await trio.sleep_forever()

    monkeypatch.setattr(Api, "call", hang)
    await rig.feishu.say(ALICE, "second", reply_to=first.ref.id)
    third = await rig.feishu.say(ALICE, "third")
    await rig.feishu.say(BOB, "elsewhere")
    await rig.feishu.acked(third)
    assert [event.text for event in rig.events] == ["first", "elsewhere", "second", "third"]
    assert rig.events[2].quote.text == UNREADABLE


async def test_a_quoted_file_is_downloaded_with_a_renewed_token(rig):
    file = await rig.heard(rig.feishu.send_file(BOB, "报告.txt", b"words", group=TEAM))
    asked = await rig.heard(rig.feishu.say(ALICE, "read", group=TEAM, mention=True, reply_to=file.ref.id))
    [attachment] = asked.quote.attachments
    rig.feishu.expire_tokens()
    assert (asked.quote.sender, attachment.name) == (BOB, "报告.txt")
    assert await rig.download(attachment) == b"words"


@pytest.mark.parametrize("status", [200, 400])
async def test_an_error_is_never_taken_for_the_image(rig, status):
    [image] = (await rig.heard(rig.feishu.send_image(ALICE, b"pixels"))).attachments
    rig.feishu.fail(99991672, calls=["download"], status=status)
    with pytest.raises(ClawError, match="code 99991672"):
        await rig.download(image)
    assert await rig.download(image) == b"pixels"


async def test_a_topic_quotes_its_root_only_the_first_time(rig):
    there = {"group": TEAM, "thread": TOPIC}
    await rig.heard(rig.feishu.say(BOB, "It crashes", **there))
    first = await rig.heard(rig.feishu.say(ALICE, "fix it", mention=True, **there))
    second = await rig.heard(rig.feishu.say(ALICE, "test it", mention=True, **there))
    aside = await rig.heard(rig.feishu.say(BOB, "thanks", **there))
    assert (first.chat, first.quote.text, second.quote, aside.addressed) == (
        IN_TOPIC,
        "It crashes",
        None,
        False,
    )
    assert len(rig.calls("get")) == 2  # the root, and what Alice is called


async def test_stickers_and_bots_are_marked(rig):
    assert isinstance(await rig.heard(rig.feishu.send_sticker(ALICE)), Unsupported)
    assert (await rig.heard(rig.feishu.say("ou_other", "beep", group=TEAM, mention=True, bot=True))).from_bot


async def test_an_old_event_has_its_age_and_a_malformed_one_is_only_acknowledged(rig):
    event = await rig.feishu.say(ALICE, "hi")
    await rig.feishu.acked(event)
    message = event.payload["event"]["message"]
    message["create_time"] = str(int(message["create_time"]) - 7_200_000)
    await rig.feishu.redeliver(event)
    del message["chat_id"]
    await rig.feishu.redeliver(event)
    await rig.feishu.acked(event, 3)
    assert [round(each.age / 3600) for each in rig.events] == [0, 2]


async def test_files_with_a_caption_are_downloaded_and_a_folder_is_refused_in_words(rig):
    event = await rig.heard(rig.feishu.send_files(ALICE, {"a.txt": b"a", "b.log": b"b", "src": None}, "看看"))
    *files, folder = event.attachments
    assert event.text == "看看"
    assert [(file.name, await rig.download(file)) for file in files] == [
        ("a.txt", b"a"),
        ("b.log", b"b"),
    ]
    with pytest.raises(ClawError, match="it is a folder"):
        await rig.download(folder)


async def test_a_message_with_odd_or_missing_fields_still_goes_on(rig):
    event = await rig.feishu.say(ALICE, "hi", group=TEAM, mention=True)
    await rig.feishu.acked(event)
    message = event.payload["event"]["message"]
    message["mentions"].append({"key": None, "id": None, "name": None})
    message["create_time"] = event.payload["event"]["sender"]["sender_type"] = None
    await rig.feishu.redeliver(event)
    message["content"] = None
    await rig.feishu.redeliver(event)
    await rig.feishu.acked(event, 3)
    _, odd, empty = rig.events
    assert (odd.text, odd.addressed, odd.from_bot, type(empty)) == ("hi", True, False, Unsupported)


@pytest.mark.parametrize("frame_type", ["event", "card", "yet to be invented"])
async def test_a_press_counts_and_is_acknowledged_in_any_type_of_frame(rig, frame_type):
    rig.feishu.press_frames = frame_type
    card = await rig.sent(PRIVATE, Question("q", "Run?", (Button("Yes", "/allow q"),)))
    assert (await rig.heard(rig.feishu.press(ALICE, card, "Yes"))).text == "/allow q"


async def test_a_stranger_costs_no_call_and_no_topic(rig):
    rig.strangers.add(BOB)
    for text in "root", "reply":
        event = await rig.heard(rig.feishu.say(BOB, text, group=TEAM, thread=TOPIC, mention=True))
    assert (event.text, event.quote, rig.calls("get"), rig.recall("topics")) == ("reply", None, [], None)


async def test_a_strangers_long_message_is_read_only_if_they_have_just_paired(rig, idle_clock):
    text = "@_user_9 " * 5000 + "end"
    rig.strangers.add(BOB)
    assert isinstance(await rig.heard(rig.feishu.say(BOB, text)), Unsupported)
    async with rig.disk:
        await rig.feishu.say(BOB, "/pair ABCD")
        task = await rig.feishu.say(BOB, text)
        await trio.sleep(0.5)
        rig.strangers.clear()
    await rig.feishu.acked(task)
    assert [event.text for event in rig.events[-2:]] == ["/pair ABCD", text]


async def test_a_message_right_behind_a_pairing_gets_its_quote(rig, idle_clock):
    rig.strangers.add(BOB)
    async with rig.disk:
        pairing = await rig.feishu.say(BOB, "/pair ABCD")
        reply = await rig.feishu.say(BOB, "this", reply_to=pairing.message.id)
        await trio.sleep(0.5)
        rig.strangers.clear()
    await rig.feishu.acked(reply)
    assert rig.events[-1].quote.text == "/pair ABCD"

"""Who speaks in a group, whom they mean, and groups that need no mention."""

import pytest
import trio

from claw.core.outbound import Button, Question, Text
from claw.links.feishu.api import Api
from claw.links.feishu.fetched import UNREADABLE
from tests.links.feishu.rig import ALICE, BOB, GROUP, IN_TOPIC, TEAM, TOPIC


async def test_a_name_is_looked_up_once_and_only_for_a_message_to_us(rig):
    say = rig.feishu.say
    assert (await rig.heard(say(ALICE, "private"))).sender_name == ""
    assert (await rig.heard(say(ALICE, "lunch?", group=TEAM))).sender_name == ALICE
    assert rig.calls("get") == []
    for _ in range(2):
        assert (await rig.heard(say(ALICE, "go", group=TEAM, mention=True))).sender_name == "Alice"
    assert len(rig.calls("get")) == 1


@pytest.mark.parametrize("is_refused", [False, True])
async def test_the_id_stands_in_for_a_name_that_cannot_be_had(rig, is_refused):
    rig.feishu.gives_names = False
    rig.feishu.fail(99991672, calls=["get"], times=is_refused)
    for _ in range(2):
        assert (await rig.heard(rig.feishu.say(ALICE, "go", group=TEAM, mention=True))).sender_name == ALICE
    assert len(rig.calls("get")) == 1


async def test_a_hanging_quote_and_name_together_leave_time_to_acknowledge(rig, monkeypatch, idle_clock):
    first, given_up = await rig.heard(rig.feishu.say(BOB, "first", group=TEAM)), []

    async def hang(*_, **__):
        given_up.append(trio.current_effective_deadline())
        await trio.sleep_forever()

    monkeypatch.setattr(Api, "call", hang)
    message = await rig.heard(rig.feishu.say(ALICE, "go", group=TEAM, mention=True, reply_to=first.ref.id))
    quote_deadline, name_deadline = given_up
    assert (message.sender_name, name_deadline <= quote_deadline) == (ALICE, True)


@pytest.mark.parametrize(
    ("text", "mention", "for_others"),
    [
        ("@_user_2 can you look?", False, True),
        ("@_user_2 ask @_user_1", True, False),
        ("ask @_user_2", False, False),
        ("@_all ask @_user_2", False, False),
    ],
)
async def test_a_message_that_begins_with_someone_else_is_for_them(rig, text, mention, for_others):
    posting = rig.feishu.post(ALICE, "text", {"text": text}, group=TEAM, mention=mention, others=[BOB])
    assert (await rig.heard(posting)).for_others is for_others


async def test_where_we_listen_an_unaddressed_message_has_its_quote_name_and_topic(rig):
    say, there = rig.feishu.say, {"group": TEAM, "thread": TOPIC}
    root = await rig.heard(say(BOB, "It crashes", **there))
    rig.listening.add(IN_TOPIC)
    message = await rig.heard(say(ALICE, "fix it", **there))
    assert (message.addressed, message.quote.text, message.sender_name) == (False, root.text, "Alice")
    assert (await rig.sent(IN_TOPIC, Text("Done"))).thread == TOPIC
    calls = len(rig.calls("get"))
    await rig.heard(say("ou_carol", "@_user_2 thanks", others=[BOB], **there))
    assert len(rig.calls("get")) == calls


async def test_where_we_listen_a_reply_goes_on_without_a_quote_that_fails(rig):
    first = await rig.heard(rig.feishu.say(BOB, "first", group=TEAM))
    rig.listening.add(GROUP)
    rig.feishu.throttle(1, calls=["get"])
    message = await rig.heard(rig.feishu.say(ALICE, "why?", group=TEAM, reply_to=first.ref.id))
    assert (message.addressed, message.quote.text) == (False, UNREADABLE)


@pytest.mark.parametrize("thread", ["", TOPIC])
async def test_a_question_replies_to_its_own_message_and_a_press_comes_from_there(rig, thread):
    queued, _ = [
        await rig.heard(rig.feishu.say(ALICE, text, group=TEAM, thread=thread, mention=True)) for text in "ab"
    ]
    question = Question("q", "Queued.", (Button("Cancel", "/queue cancel 1"),), queued.ref, optional=True)
    card = await rig.sent(queued.chat, question)
    assert (card.parent, card.thread) == (queued.ref.id, thread)
    press = await rig.heard(rig.feishu.press(ALICE, card, "Cancel"))
    assert (press.chat, press.sender_name, press.source) == (queued.chat, "Alice", "")


async def test_a_question_can_name_a_private_sender_even_after_a_restart(rig):
    await rig.heard(rig.feishu.say(ALICE, "private"))
    await rig.restart()
    assert rig.calls("get") == []
    assert [await rig.link.name_of(user) for user in (ALICE, ALICE, BOB)] == ["Alice", "Alice", ""]
    assert len(rig.calls("get")) == 1


@pytest.mark.parametrize(("has_scope", "title"), [(True, "Team"), (False, "")])
async def test_a_groups_title_is_fetched_once_and_only_on_request(rig, has_scope, title):
    rig.feishu.fail(99991672, calls=["group"], times=not has_scope)
    await rig.heard(rig.feishu.say(ALICE, "go", group=TEAM, mention=True))
    assert rig.calls("group") == []
    assert [await rig.link.title_of(chat) for chat in (GROUP, IN_TOPIC)] == [title, title]
    assert len(rig.calls("group")) == 1

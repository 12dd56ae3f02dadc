"""What the bot sends, against a real Synapse, and within its default rate limit."""

import pytest
import trio

from claw.config.channels import Channel
from claw.core.keys import ChatKey
from claw.core.outbound import Button, Question, Settled, Text
from claw.core.turns import TextDelta
from claw.links.matrix.api import Api, ApiError
from claw.links.matrix.events import BUTTONS
from tests.attachments import samples
from tests.links.contract import eventually
from tests.links.matrix.scenes import ACCOUNT, cast, joined, open_group, sees, taken, texts
from tests.synapse.proxy import SEND

pytestmark = pytest.mark.synapse


def post(claw, person, item):
    claw.app.outboxes[ACCOUNT].post(ChatKey(ACCOUNT, "private", person.id), item)


async def private_room(claw, person):
    room = await person.create_room(claw.rig.bot, direct=True)
    await taken(claw, await person.say(room, "hi"))
    return room


async def test_an_answer_is_html_and_pings_nobody(claw, idle_clock):
    bot, alice, bob, _ = cast(claw)
    async with claw.running():
        room = await open_group(claw, alice, bob)
        levels = {"users": {bot.id: 50}}  # enough to ping the whole room
        await alice.do("room_put_state", room_id=room, event_type="m.room.power_levels", content=levels)
        await alice.say(room, f"**Bob** @room {bob.id} <b>", mention=bot)
        answer = await sees(claw, bob, room, "echo:")
    assert answer.content["formatted_body"].endswith(f"<strong>Bob</strong> @room {bob.id} &lt;b&gt;</p>")
    assert (answer.content["msgtype"], answer.content["m.mentions"]) == ("m.text", {})


async def test_the_costliest_texts_fit_the_servers_limit(claw, idle_clock):
    _, alice, _, _ = cast(claw)
    async with claw.running():
        room = await private_room(claw, alice)
        for text in "<" * 12_000, '"\\\x01' * 5_000, "😀" * 12_000, "|a|\n|-|\n" + "|&|\n" * 1500:
            post(claw, alice, Text(text))
        await claw.settled()
    shown = "".join(await texts(claw, alice, room))
    assert [shown.count(each) for each in "<\x01😀&"] == [12_000, 5_000, 12_000, 1500]
    assert {call.status for call in claw.rig.proxy.calls if call.matches(SEND)} == {200}


async def test_a_picture_is_uploaded_once_and_shown_once_however_its_send_fails(claw, idle_clock):
    bot, alice, _, _ = cast(claw)
    (claw.project / "a.png").write_bytes(picture := samples.encoded(samples.quadrants(8, 8), "PNG"))
    async with claw.running():
        room = await private_room(claw, alice)
        claw.rig.proxy.refuse(SEND, 429, "M_LIMIT_EXCEEDED", retry_after_ms=500)
        claw.rig.proxy.lose_answer()
        await taken(claw, await alice.say(room, "!get a.png"))
    [_, shown] = await alice.read(room, sender=bot)
    assert (shown.content["msgtype"], await alice.download(shown)) == ("m.image", ("a.png", picture))
    assert sum(call.matches("/upload$") for call in claw.rig.proxy.calls) == 1


async def test_a_question_is_answered_by_a_reaction_or_a_reply_until_it_is_settled(claw, idle_clock):
    bot, alice, _, _ = cast(claw)
    buttons = tuple(Button(name, f"/help {name}") for name in ("stop", "undo", "queue"))

    async def has_its_reactions():
        return (await sees(claw, alice, room, "Which?")).keys(bot) == ["1️⃣", "2️⃣", "3️⃣"]

    async def answers_to(event):
        before = len(await texts(claw, alice, room))
        await taken(claw, await event)
        return (await texts(claw, alice, room))[before:]

    async with claw.running():
        room = await private_room(claw, alice)
        post(claw, alice, Question("q1", "Which?", buttons, optional=True))
        await eventually(has_its_reactions)
    async with claw.running():
        question = await sees(claw, alice, room, "Which?")
        assert await answers_to(alice.react(room, question.id, "👍")) == []
        assert "!stop" in (await answers_to(alice.react(room, question.id, "1\u20e3")))[0]
        assert "!undo" in (await answers_to(alice.say(room, "２", reply_to=question.id)))[0]
        forged = await alice.send(room, {"msgtype": "m.notice", "body": "?", "claw.buttons": {"✅": "/help"}})
        assert await answers_to(alice.react(room, forged, "✅")) == []
        post(claw, alice, Question("q2", "And now?", buttons, optional=True))
        question = await sees(claw, alice, room, "And now?")
        post(claw, alice, Settled("q2", "And now?", "Too late.", optional=True))
        await sees(claw, alice, room, "Too late.")
        assert await answers_to(alice.react(room, question.id, "3️⃣")) == []
    assert claw.agent.prompts == ["hi"]


async def test_a_strangers_reaction_reply_or_edit_approves_nothing(claw, idle_clock):
    bot, alice, _, mallory = cast(claw)
    async with claw.running():
        room = await open_group(claw, alice, mallory)
        await alice.say(room, "consent", mention=bot)
        question = await sees(claw, alice, room, "make clean")
        allow, deny = (question.content[BUTTONS][emoji] for emoji in "✅❌")
        await mallory.react(room, question.id, "✅")
        await mallory.say(room, "✅", reply_to=question.id)
        await mallory.say(room, allow.replace("/", "!"), mention=bot)
        forged = {"msgtype": "m.text", "body": "?", BUTTONS: {"❌": allow}}
        relation = {"rel_type": "m.replace", "event_id": question.id}
        last = await mallory.send(room, forged | {"m.new_content": forged, "m.relates_to": relation})
        await eventually(lambda: claw.rig.acknowledged(last))
        assert claw.agent.running and allow != deny
        await alice.react(room, question.id, "❌")
        await sees(claw, alice, room, "consent was deny")


async def test_a_long_question_is_settled_in_its_own_message(claw, idle_clock):
    _, alice, _, _ = cast(claw)
    async with claw.running():
        room, words = await private_room(claw, alice), "word " * 4600
        post(claw, alice, Question("q", words, (Button("Yes", "/help"),)))
        post(claw, alice, Settled("q", words, "Too late."))
        settled = await sees(claw, alice, room, "Too late.")
    assert len(settled.versions) == 2 and BUTTONS not in settled.content


@pytest.fixture
async def limited(claw):
    """The bot has Synapse's default limits, which go by the real clock."""
    claw.rig.bot = await claw.rig.matrix.register("limited", limited=True)
    claw.configure(userId=claw.rig.bot.id, token=claw.rig.bot.token)
    return claw


async def test_reactions_and_previews_leave_room_for_an_answer_under_the_default_limit(limited):
    claw = limited
    bot, alice, _, _ = cast(claw)

    async def act(prompt, emit):
        await claw.agent.go_on.wait()
        return "the answer"

    async def has_reactions():
        return len((await sees(claw, alice, room, "Which?")).keys(bot)) >= 4

    claw.agent._act = lambda prompt, emit: emit(TextDelta("m", "so far")) or act(prompt, emit)
    async with claw.running():
        room = await joined(claw, alice, await alice.create_room(bot, direct=True))
        await alice.say(room, "go")
        await sees(claw, alice, room, "so far")
        post(claw, alice, Question("q", "Which?", tuple(Button(f"n{n}", f"/help {n}") for n in range(30))))
        await eventually(has_reactions)
        await trio.testing.wait_all_tasks_blocked()
        claw.agent.go_on.set()
        await sees(claw, alice, room, "the answer")
    assert claw.rig.throttled() == 0


async def test_an_answer_waits_when_something_else_has_used_up_the_limit(limited):
    claw = limited
    bot, alice, _, _ = cast(claw)
    other_program = Api(Channel("matrix", "other", claw.rig.matrix.url, token=bot.token))
    async with claw.running():
        room = await private_room(claw, alice)
        while not claw.rig.throttled():  # on a slow machine, a send may come back in between
            with pytest.raises(ApiError, match="429"):
                while True:
                    await other_program.send(room, {"msgtype": "m.notice", "body": "filler"})
            post(claw, alice, Text("the answer"))
            await claw.settled()
    assert (await texts(claw, alice, room))[-1] == "the answer"
    assert claw.rig.throttled() <= 2  # it waited for as long as it was asked to

"""On every chat service, a turn that no message began is answered where it belongs."""

import pytest

from claw.core.turns import AgentError, Failure, TextDelta
from tests.fakes.telegram import FORUM
from tests.links.contract import eventually, open_claw
from tests.links.rigs import OWNER


def limit_once(claw):
    async def act(prompt, emit):
        if len(claw.agent.prompts) == 1:
            raise AgentError(Failure.RATE_LIMITED)
        emit(TextDelta("m", "On it"))
        await claw.agent.go_on.wait()
        return "All done."

    claw.agent._act = act


@pytest.fixture(autouse=True)
def no_wait(monkeypatch):
    monkeypatch.setattr("claw.chat.due_retries.LOOK_EVERY", 0.5)
    monkeypatch.setattr("claw.chat.commands.retry.USUAL_WAIT", 0)


@pytest.mark.parametrize(
    "kind", ["paired", "telegram", "feishu", "dingtalk", "wecom", "matrix", "slack", "discord"]
)
@pytest.mark.parametrize("button", [0, 1], ids=["now", "later"])
async def test_a_pressed_retry_is_previewed_and_answered(kind, button, tmp_path, idle_clock):
    async with open_claw(kind, tmp_path) as claw, claw.running():
        limit_once(claw)
        await claw.rig.say("go")
        offer = await claw.shows("again?")
        await claw.rig.press(offer, offer.buttons[button])
        await eventually(lambda: any("On it" in text for text in claw.rig.previews()))
        claw.agent.go_on.set()
        await claw.shows("All done.")


async def test_a_due_retry_stays_in_its_telegram_topic(tmp_path, idle_clock):
    async with open_claw("telegram", tmp_path) as claw, claw.running():
        limit_once(claw)
        fake = claw.rig.telegram
        fake.say("/steer go", chat=FORUM, topic=7)
        offer = await eventually(lambda: next((each for each in fake.shown(FORUM) if each.buttons), None))
        fake.press(offer, list(offer.buttons)[1])
        await eventually(lambda: "On it" in fake.texts(FORUM))
        claw.agent.go_on.set()
        await eventually(lambda: "All done." in fake.texts(FORUM) and "On it" not in fake.texts(FORUM))
        assert {each.topic for each in fake.sent} == {7}


async def test_a_due_retry_in_a_clawmessenger_group_quotes_only_real_messages(tmp_path, idle_clock):
    async with open_claw("classic", tmp_path) as claw, claw.running():
        limit_once(claw)
        claw.agent.go_on.set()
        mock, node, said = claw.rig.mock, claw.rig.user, []

        async def say(text):
            content = {"content": text, "mentionedInfo": {"type": 2, "userIdList": [node]}}
            said.append((await mock.push(node, OWNER, content, group="team"))["msgId"])

        await say("go")
        failure = await claw.shows(" later`", "team")
        await say(failure.text.split("`")[-2])
        await claw.shows("All done.", "team")
        quoted = {sent.body["refData"]["msgId"] for sent in mock.sent if sent.body.get("refData")}
        assert quoted and quoted <= set(said)

"""On every service with more than one user, an approver who is not otherwise allowed can press a button."""

import pytest

from tests.fakes import dingtalk, discord, wechat
from tests.fakes.slack import MALLORY
from tests.links.contract import eventually, open_claw
from tests.links.rigs.rig import FRIEND, OWNER, STRANGER
from tests.links.rigs.telegram import IDS

APPROVER = STRANGER  # whom `allowFrom` does not list


@pytest.mark.parametrize(
    ("kind", "user", "asker", "answerer"),
    [
        ("telegram", str(IDS[APPROVER]), f"User {IDS[FRIEND]}", f"User {IDS[APPROVER]}"),
        ("feishu", f"ou_{APPROVER}", "Bob", "Mallory"),
        ("matrix", None, "Bob", "Mallory"),  # each test has new users
        ("slack", MALLORY, "Bob", "Mallory"),
        ("discord", discord.MALLORY, "Bob", "Mallory"),
        ("dingtalk", dingtalk.MALLORY, "鲍勃", "Mallory"),
        ("wecom", APPROVER, FRIEND, APPROVER),
        ("wechat", wechat.MALLORY, wechat.BOB, wechat.MALLORY),
        ("classic", APPROVER, FRIEND, APPROVER),
    ],
)
async def test_an_approvers_press_settles_every_copy(kind, user, asker, answerer, tmp_path, idle_clock):
    async def shown(chat, words):
        async def find():
            return next((each for each in await rig.arrived(chat) if words in each.text), None)

        return await eventually(find)

    async def no_buttons_are_left():
        return not any(each.buttons for each in [*await rig.arrived(OWNER), *await rig.arrived(APPROVER)])

    async with open_claw(kind, tmp_path) as claw:
        rig = claw.rig
        claw.configure(approvers=[user or rig.people[APPROVER].id])
        async with claw.running():
            if kind == "wechat":  # where a bot cannot speak first
                await rig.say("/status")
            await rig.say("hello", APPROVER)
            await shown(APPROVER, "You are an approver")
            await rig.say("consent", FRIEND)
            await shown(OWNER, "make clean")
            question = await shown(APPROVER, "make clean")
            assert f"came from {asker}, who is not the owner" in question.text.replace("`", "")
            await claw.allow(question, APPROVER)
            await shown(FRIEND, "consent was once")
            assert answerer in (await shown(FRIEND, "Allowed once. An approver")).text
            if kind in ("wechat", "dingtalk", "wecom"):  # the other copy cannot change, so it gets a message
                await shown(OWNER, "Allowed once")
            else:
                await eventually(no_buttons_are_left)
        assert claw.agent.prompts == ["consent"]

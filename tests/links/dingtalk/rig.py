"""Steps that DingTalk's tests share."""

from claw.links.dingtalk.kind import DINGTALK
from tests.fakes.dingtalk import ALICE
from tests.links.contract import eventually


def channel_of(dingtalk, previews=None, **credentials):
    given = {"app_id": dingtalk.client_id, "app_secret": dingtalk.client_secret} | credentials
    return DINGTALK.channel("work", given, dingtalk.url, previews=previews)


async def answer(dingtalk, words, chat=ALICE):
    """Wait for a message of the bot's, other than a preview, that has these words."""
    return await dingtalk.until(
        lambda: next((m for m in dingtalk.shown(chat) if words in m.text and m.kind != "card"), None)
    )


async def start_draft(claw, **how):
    """Start a task that has a preview, and that ends at `claw.agent.go_on`."""
    claw.agent._act, usual = lambda _, emit: usual("draft", emit), claw.agent._act
    said = claw.rig.dingtalk.say("draft", **how)
    await eventually(lambda: claw.agent.running)
    claw.agent._act = usual
    return said


def link_of(claw):
    [actor] = claw.app.links.values()
    return actor._link


def held(claw):
    return claw.store.rations.held_by("dingtalk:work")

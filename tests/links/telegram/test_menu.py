import pytest
import trio

from claw.chat.commands.registry import COMMANDS
from claw.core.outbound import Text
from claw.links.telegram.link import TelegramLink
from claw.links.telegram.menu import FIRST_RETRY
from tests.links.telegram.rig import PRIVATE, open_rig


async def registered(rig):
    with trio.fail_after(300):
        while sum(note.startswith("menu:") for note in rig.notes) < 2:  # noqa: ASYNC110
            await trio.sleep(0.01)


async def reconnect(rig):
    rig.connection.cancel()
    assert await rig.connect() == "connected"
    await trio.sleep(5)


async def test_both_menus_are_registered_once_until_they_change(idle_clock):
    async with open_rig() as rig:
        await rig.connect()
        await registered(rig)
        english, chinese = rig.fake.menus[""], rig.fake.menus["zh"]
        assert (english["new"], chinese["new"]) == ("start a new thread", "开始新线程")
        assert english.keys() == chinese.keys() >= COMMANDS.keys()
        rig.link = TelegramLink(rig.channel)
        await reconnect(rig)
        assert len(rig.fake.called("setMyCommands")) == 2
        rig.notes[f"menu:{rig.fake.me['id']}:zh"] = "an earlier release's"
        rig.link = TelegramLink(rig.channel)
        await reconnect(rig)
        assert [call.params["language_code"] for call in rig.fake.called("setMyCommands")] == ["", "zh", "zh"]


async def test_messages_come_and_go_while_the_menu_hangs(idle_clock):
    async with open_rig(held_methods={"setMyCommands"}) as rig:
        await rig.connect()
        [call] = await rig.fake.until(lambda: rig.fake.called("setMyCommands"))
        rig.fake.say("hi")
        assert (await rig.next()).text == "hi"
        await rig.link.send(PRIVATE, Text("hello"))
        assert (rig.fake.texts(), call.status) == (["hello"], None)


@pytest.mark.parametrize(("status", "advice"), [(429, {"retry_after": 40}), (502, {})])
async def test_a_passing_fault_is_waited_out_even_across_a_reconnect(status, advice, idle_clock):
    async with open_rig() as rig:
        rig.fake.fail("setMyCommands", status, **advice)
        await rig.connect()
        await trio.sleep(5)
        await reconnect(rig)
        await registered(rig)
        refused, again, _ = rig.fake.called("setMyCommands")
        assert again.at - refused.at >= advice.get("retry_after", FIRST_RETRY / 2)


@pytest.mark.parametrize(("status", "description"), [(400, "Bad"), (404, "Not Found: method not found")])
async def test_a_refused_menu_is_not_sent_again_and_the_link_stays_up(status, description, idle_clock):
    async with open_rig() as rig:
        rig.fake.fail("setMyCommands", status, description, times=99)
        await rig.connect()
        await trio.sleep(5)
        await reconnect(rig)
        rig.fake.say("hi")
        assert (await rig.next()).text == "hi"
        assert len(rig.fake.called("setMyCommands")) == 2


async def test_another_programs_bot_keeps_its_menu():
    async with open_rig(webhook="https://example.org/hook") as rig:
        await rig.connect()
        assert not rig.fake.called("setMyCommands")

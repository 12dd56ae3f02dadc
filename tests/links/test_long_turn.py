import pytest
import trio

from tests.links.contract import eventually, open_claw


@pytest.mark.parametrize("kind", ["telegram", "feishu"])
async def test_the_answer_arrives_whole_after_a_quarter_of_an_hour(kind, tmp_path, mock_clock):
    async def only_the_answer_is_left():
        return await claw.rig.texts() == ["first words and the rest"]

    mock_clock.rate = 1
    async with open_claw(kind, tmp_path) as claw, claw.running():
        await claw.rig.say("draft")
        await claw.shows("first words")
        deadline = trio.current_time() + 15 * 60
        while trio.current_time() < deadline:
            await trio.sleep(0.01)  # real sockets need real time
            mock_clock.jump(3)
        claw.agent.go_on.set()
        await eventually(only_the_answer_is_left)
    assert claw.agent.prompts == ["draft"]

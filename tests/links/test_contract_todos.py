"""On every chat service that has previews, they show the agent's to-do list."""

import pytest

from claw.core.turns import TextDelta, Todo, Todos
from tests.links.contract import eventually, open_claw


@pytest.mark.parametrize(
    "kind", ["paired", "telegram", "feishu", "dingtalk", "wecom", "matrix", "slack", "discord"]
)
async def test_the_list_is_ticked_off_and_stays_out_of_the_answer(kind, tmp_path, idle_clock):
    async with open_claw(kind, tmp_path) as claw:

        async def shown(words):
            return await eventually(lambda: [text for text in claw.rig.previews() if words in text])

        async def act(prompt, emit):
            emit(Todos((Todo("Read it", "running"), Todo("Fix it", "pending"))))
            await shown("☐ Fix it")
            emit(TextDelta("m", "```py\nx = 1"))
            emit(Todos((Todo("Read it", "done"), Todo("Fix it", "running"))))
            await claw.agent.go_on.wait()
            return "All done."

        claw.agent._act = act
        async with claw.running():
            await claw.rig.say("go")
            [preview, *_] = await shown("☑ Read it")
            assert preview.partition("1/2")[0].count("```") in (0, 2)
            claw.agent.go_on.set()
            assert (await claw.shows("All done.")).text == "All done."

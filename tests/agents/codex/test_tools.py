"""Images and claw's own tools, on the real Codex."""

import shutil
from pathlib import Path

from claw.core.turns import Tool, ToolActivity, ToolResult, TurnRequest, Workspace
from tests.agents.codex.rig import until

PICTURE = Path(__file__).parents[3] / "docs/web-chat.png"
CALL = '[[tool:greet {"who": "世界"}]]'


def offer(call):
    return (Tool("greet", "Greet someone.", {"type": "object", "properties": {}}, call),)


async def greet(arguments):
    return ToolResult(f"hello {arguments['who']}")


async def test_an_image_arrives_and_a_tool_is_answered_even_in_a_new_process(rig):
    image = Path(shutil.copy(PICTURE, rig.scratch / "截图 1.PNG"))
    async with rig.serving() as agent:
        assert "hello 世界" in await rig.ask(agent, CALL, images=(image,), tools=offer(greet))
        assert rig.model.requests[0].images == 1
        assert "internal error" in await rig.ask(agent, "[[tool:greet {}]]", rig.thread, tools=offer(greet))
        assert rig.seen(ToolActivity)[-1].status == "failed"
        assert "not available" in await rig.ask(agent, CALL, rig.thread)
    async with rig.serving() as agent:
        assert "hello 世界" in await rig.ask(agent, CALL, rig.thread, tools=offer(greet))


async def test_a_tool_may_run_a_turn_and_a_stop_ends_both(rig):
    prompts = iter(["inner", "[[hang]]"])

    async def delegate(_):
        request = TurnRequest(next(prompts), Workspace(rig.folder))
        return ToolResult(await agent.run_turn(request, lambda _: None))

    def hanging():
        return rig.model.requests[-1].prompt == "[[hang]]"

    async with rig.serving() as agent:
        assert "echo: inner" in await rig.ask(agent, CALL, tools=offer(delegate))
        servers = rig.servers()
        await rig.stop_when(hanging, agent, CALL, rig.thread, tools=offer(delegate))
        await until(rig.model.requests[-1].abandoned.is_set)
        assert hanging()  # the model has not been called again
        assert await rig.ask(agent, "next", rig.thread) == "echo: next"
        assert rig.servers() == servers

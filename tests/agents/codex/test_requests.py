"""Calls to claw's tools: against a scripted pipe, and on the real Codex."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import trio
from trio.testing import memory_stream_one_way_pair, wait_all_tasks_blocked

from claw.agents.approvals import MAX_OPEN
from claw.agents.codex.requests import NO_TURN
from claw.agents.codex.server import AppServer, CodexTimeouts
from claw.core.turns import Tool, ToolActivity, ToolResult, TurnRequest, Workspace
from tests.agents.codex.rig import until

PICTURE = Path(__file__).parents[3] / "docs/web-chat.png"
CALL = '[[tool:greet {"who": "世界"}]]'


async def test_calls_of_sub_agents_strangers_and_ended_turns_are_each_answered_once(tmp_path):
    stdin, heard = memory_stream_one_way_pair()
    said, stdout = memory_stream_one_way_pair()

    async def exchange(*messages):
        await said.send_all(b"".join(json.dumps(message).encode() + b"\n" for message in messages))
        await wait_all_tasks_blocked()
        return [json.loads(line) for line in (await heard.receive_some()).splitlines()]

    async def answers(*messages):
        return sorted((m["id"], m["result"]["contentItems"][0]["text"]) for m in await exchange(*messages))

    def call(number, thread, arguments):
        params = {"threadId": thread, "tool": "wait", "arguments": arguments}
        return {"id": number, "method": "item/tool/call", "params": params}

    async def wait(arguments):
        await trio.sleep(float(arguments["seconds"]))
        return ToolResult("waited")

    request = TurnRequest("hi", Workspace(tmp_path), tools=(Tool("wait", "Wait.", {}, wait),))
    async with trio.open_nursery() as nursery:
        child = SimpleNamespace(stdin=stdin, stdout=stdout)
        server = AppServer(child, nursery, CodexTimeouts(), program=tmp_path, environ={})
        nursery.start_soon(server.rpc.run)
        nursery.start_soon(server.run_turn, request, lambda _: None)
        await exchange()
        await exchange({"id": 1, "result": {"thread": {"id": "t"}, "model": "m"}})
        spawned = {"threadId": "t", "item": {"type": "subAgentActivity", "id": "i", "agentThreadId": "child"}}
        assert await answers(
            {"id": 2, "result": {"turn": {"id": "1"}}},
            {"method": "item/completed", "params": spawned},
            call(0, "child", {"seconds": 0}),
            call(1, "stranger", {"seconds": 0}),
            call(2, "t", []),
        ) == [(0, "waited"), (1, NO_TURN.text), (2, "The arguments must be a JSON object.")]
        [(number, text)] = await answers(*(call(n, "child", {"seconds": "inf"}) for n in range(MAX_OPEN + 1)))
        assert (number, text[:7]) == (MAX_OPEN, "At most")
        ended = {
            "method": "turn/completed",
            "params": {"threadId": "t", "turn": {"id": "1", "status": "completed"}},
        }
        assert await answers(ended) == [(n, NO_TURN.text) for n in range(MAX_OPEN)]
        assert await answers(call(0, "t", {})) == [(0, NO_TURN.text)]
        declined, unknown = await exchange(
            {"id": 0, "method": "item/permissions/requestApproval"}, {"id": 1, "method": "novel"}
        )
        assert (declined["result"], unknown["error"]["code"]) == ({"permissions": {}}, -32601)
        nursery.cancel_scope.cancel()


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

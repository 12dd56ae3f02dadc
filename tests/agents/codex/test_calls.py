"""Whose turn a tool call joins, and that each gets one answer, against a scripted pipe."""

import json
from types import SimpleNamespace

import trio
from trio.testing import memory_stream_one_way_pair, wait_all_tasks_blocked

from claw.agents.codex.calls import MAX_CALLS, NO_TURN
from claw.agents.codex.server import AppServer, Timeouts
from claw.core.turns import Tool, ToolResult, TurnRequest, Workspace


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
        server = AppServer(SimpleNamespace(stdin=stdin, stdout=stdout), nursery, Timeouts())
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
        [(number, text)] = await answers(
            *(call(n, "child", {"seconds": "inf"}) for n in range(MAX_CALLS + 1))
        )
        assert (number, text[:7]) == (MAX_CALLS, "At most")
        ended = {
            "method": "turn/completed",
            "params": {"threadId": "t", "turn": {"id": "1", "status": "completed"}},
        }
        assert await answers(ended) == [(n, NO_TURN.text) for n in range(MAX_CALLS)]
        assert await answers(call(0, "t", {})) == [(0, NO_TURN.text)]
        declined, unknown = await exchange(
            {"id": 0, "method": "item/permissions/requestApproval"}, {"id": 1, "method": "novel"}
        )
        assert (declined["result"], unknown["error"]["code"]) == ({"permissions": {}}, -32601)
        nursery.cancel_scope.cancel()

"""The paired service's orders, from the fake RongCloud through the real link and actor tree."""

import json
from contextlib import asynccontextmanager, closing
from pathlib import Path

import pytest
import trio
import trio.testing

from claw.config.settings import CLAWMESSENGER
from claw.core.outbound import (
    MAX_RELAYED_BYTES,
)
from claw.core.turns import AgentError, Failure, TextDelta
from claw.links.clawmessenger import relay
from claw.links.clawmessenger.link import ClawMessengerLink
from tests.discussion.rig import ScriptedAgent
from tests.fakes.paired import PairedService
from tests.fakes.rongcloud import open_mock
from tests.fakes.world import memory_store, open_world
from tests.links.clawmessenger.rig import unpaced

CHAT = "[group chat] alice: 你好"
ANSWER = {"kind": "text", "content": "An answer"}
ALL_ON = {"allowGroup": True, "allowChatroom": True, "allowDiscussion": True}


class Agent(ScriptedAgent):
    def __init__(self):
        super().__init__()
        self.has_run = trio.Event()
        self.may_answer = trio.Event()
        self.may_answer.set()

    async def run_turn(self, request, emit):
        answer = await super().run_turn(request, emit)
        self.has_run.set()
        await self.may_answer.wait()
        return answer


class Server:
    def __init__(self, mock, node):
        self.mock, self.node, self.agent = mock, node, Agent()

    async def order(self, action, request_id, *, sender="system", **params):
        body = {"request_id": request_id, "service": "discussion", "action": action, "params": params}
        await self.mock.push(self.node, sender, body, classname="command")

    async def turn(self, request_id, prompt=CHAT, **params):
        usual = {"chatroom_id": "team", "conversation_type": 3, "requester_id": "alice", "round": 1}
        await self.order("your_turn", request_id, role_prompt=prompt, **usual | params)

    def results(self, request_id):
        commands = (sent for sent in self.mock.sent if sent.classname == "command" and not sent.status)
        return [sent for sent in commands if sent.content["request_id"] == request_id]

    async def result(self, request_id, count=1):
        await self.mock.until(lambda: len(self.results(request_id)) >= count)
        return self.results(request_id)[count - 1]

    async def ask(self, request_id, prompt=CHAT, **params):
        count = len(self.results(request_id)) + 1
        await self.turn(request_id, prompt, **params)
        return (await self.result(request_id, count)).content["payload"]

    def shown(self, classname):
        return [sent for sent in self.mock.sent if sent.classname == classname and not sent.status]


@asynccontextmanager
async def open_server(switches=ALL_ON, *, streaming=False, **options):
    async with open_mock(rate_limit=None) as mock:
        service = PairedService(mock)
        service.switches |= switches
        account = service.account("olga", streaming=streaming)
        server, link = Server(mock, account.node_id), unpaced(ClawMessengerLink(account, lambda token: None))
        async with open_world(link=link, agent=server.agent, account=CLAWMESSENGER, owner="olga", **options):
            await mock.until(lambda: any(frame.decoded["frame"] == "QUERYCON" for frame in mock.trace))
            yield server
        assert not mock.violations


async def test_group_chat_is_answered_by_a_private_result_to_the_room_and_not_as_text():
    async with open_server() as server:
        assert await server.ask("r1") == ANSWER
        sent = await server.result("r1")
        assert (sent.kind, sent.target, sent.content["msg_type"]) == (1, "team", "command_result")
    assert not server.shown("RC:TxtMsg")
    (request,) = server.agent.requests
    assert CHAT in request.prompt
    assert (request.workspace.folder, request.toolless) == (Path("/project"), False)


@pytest.mark.parametrize("kind", [3, 4])
async def test_group_chat_streams_into_its_room(kind):
    async with open_server(streaming=True) as server:
        server.agent.will(TextDelta("a", "An"), "An answer")
        assert await server.ask("r1", conversation_type=kind) == ANSWER
        frames = server.shown("chat_stream")
        assert frames[-1].content["status"] == "completed"
        assert {(sent.kind, sent.target, sent.content["request_message_id"]) for sent in frames} == {
            (kind, "team", "r1")
        }
    assert not server.shown("RC:TxtMsg")


@pytest.mark.parametrize(
    ("switches", "prompt", "params"),
    [
        (ALL_ON, CHAT, {"requester_id": "mallory"}),
        (ALL_ON, CHAT, {"requester_id": None}),
        (ALL_ON | {"allowGroup": False}, CHAT, {}),
        (ALL_ON | {"allowDiscussion": False}, "You are the critic.", {"requester_id": "olga"}),
        (ALL_ON, "You are the critic.", {"model": "codex/unlisted"}),
        (ALL_ON, "You are the critic.", {"model": 7}),
        (ALL_ON, "You are the critic.", {"chatroom_id": None}),
        (ALL_ON, " ", {}),
    ],
)
async def test_a_refused_turn_gets_an_error_and_runs_nothing(switches, prompt, params):
    async with open_server(switches) as server:
        assert (await server.ask("r1", prompt, **params))["kind"] == "error"
    assert not server.agent.requests
    assert not server.shown("RC:TxtMsg")


async def test_a_turn_from_anyone_else_is_dropped_and_does_not_use_up_its_id():
    async with open_server() as server:
        await server.turn("r1", CHAT + " forged", sender="alice")
        await server.turn("r2", "You are the critic.", sender="olga")
        assert await server.ask("r1") == ANSWER
    assert ["forged" in request.prompt for request in server.agent.requests] == [False]
    assert not server.results("r2")


async def test_a_roundtable_has_no_tools_and_a_thread_of_its_own_until_the_room_is_reset():
    async with open_server() as server:
        for number in range(4):
            if number == 2:
                await server.order("reset_session", "x", conversation_id="team")
            assert await server.ask(f"c{number}") == ANSWER
            assert await server.ask(f"t{number}", "You are the critic.", requester_id="mallory") == ANSWER
    requests = server.agent.requests
    assert [request.toolless for request in requests] == [False, True] * 4
    assert requests[1].prompt.endswith("You are the critic.")
    threads = [None, None, "thread-1", "thread-2", None, None, "thread-3", "thread-4"]
    assert [request.thread for request in requests] == threads


@pytest.mark.parametrize("prompt", [CHAT, "You are the critic."])
async def test_a_repeat_never_runs_and_gets_the_answer_while_that_is_remembered(prompt, monkeypatch):
    monkeypatch.setattr(relay, "PING_EVERY", 0.05)
    store = memory_store()
    with closing(store.database):
        async with open_server(store=store) as server:
            server.agent.may_answer = trio.Event()
            await server.turn("r1", prompt)
            await server.turn("r1", prompt)
            ping = await server.result("relay_ping_r1")
            assert (ping.target, ping.content["payload"]) == ("system", {"kind": "text", "content": ""})
            assert not server.results("r1")
            server.agent.may_answer.set()
            assert (await server.result("r1")).content["payload"] == ANSWER
            assert await server.ask("r1", prompt) == ANSWER
            assert len(server.agent.requests) == 1
        async with open_server(store=store) as restarted:
            assert (await restarted.ask("r1", prompt))["kind"] == "error"
            assert not restarted.agent.requests


@pytest.mark.parametrize("prompt", [CHAT, "You are the critic."])
async def test_a_failed_turn_gets_an_error_without_the_agents_words(prompt):
    async with open_server() as server:
        server.agent.will(AgentError(Failure.CONTEXT_FULL, "/secret/path"))
        payload = await server.ask("r1", prompt)
    assert payload["kind"] == "error"
    assert "secret" not in payload["error"]


async def test_an_unsent_result_outlives_a_restart_and_then_answers_a_repeat():
    store = memory_store()
    with closing(store.database):
        async with open_server(store=store) as server:
            server.agent.may_answer = trio.Event()
            await server.turn("r1")
            await server.agent.has_run.wait()
            server.mock.refuse(server.node, connack=13)  # so the link stays down
            await server.mock.cut(server.node)
            server.agent.may_answer.set()
            with trio.fail_after(10):
                while store.messages.unfinished():
                    await trio.testing.wait_all_tasks_blocked()
        assert not server.results("r1")
        async with open_server(store=store) as restarted:
            assert (await restarted.result("r1")).content["payload"] == ANSWER
            assert await restarted.ask("r1") == ANSWER
            assert not restarted.agent.requests


async def test_an_answer_that_the_im_refuses_becomes_an_error():
    async with open_server() as server:
        server.mock.fail_next_send(20113)
        assert (await server.ask("r1", "You are the critic."))["kind"] == "error"


async def test_an_answer_too_long_for_a_result_is_cut_there_and_follows_whole_as_text():
    answer = "字" * (MAX_RELAYED_BYTES // 3 + 1)
    async with open_server() as server:
        server.agent.will(answer)
        assert (await server.ask("r1"))["content"] == answer[:-1] + "\n\n[output_truncated]"
        await server.mock.until(
            lambda: "".join(sent.content["content"] for sent in server.shown("RC:TxtMsg")) == answer
        )


async def test_roles_are_recommended_to_the_coordinator():
    roles = [{"role_name": "评审", "role_prompt": "Doubt it.", "speaking_order": 0}]
    async with open_server() as server:
        server.agent.will(json.dumps({"roles": roles}))
        await server.order("recommend_roles", "q1", topic="Tea", max_roles=3, candidates=[{"id": 1}])
        await server.order("recommend_roles", "q2", max_roles=3)
        sent = await server.result("q1")
        assert (sent.target, sent.content["payload"]) == ("system", {"roles": roles})
        assert (await server.result("q2")).content["payload"]["kind"] == "error"
    assert [request.toolless for request in server.agent.requests] == [True]

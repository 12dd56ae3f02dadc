"""Which of the real Codex's saved threads are listed, and how one is let go."""

import pytest
import trio

from claw.core.turns import AgentError, Failure, TurnRequest, Workspace
from tests.agents.codex.rig import until
from tests.agents.codex.test_server_stopping import spawn_and
from tests.agents.rig import Rig
from tests.fakes.model import ModelMock, Say


@pytest.fixture
def rig(tmp_path, agent_binary):
    with ModelMock() as model:
        yield Rig("builtin", tmp_path, model)


async def test_sub_agents_and_discussions_are_not_listed(rig, monkeypatch):
    monkeypatch.setattr("claw.agents.codex.agent.PAGE", 1)
    rig.model.script = spawn_and("a sub-agent's task", Say("delegated"))
    async with rig.serving():
        await rig.ask("delegate")
        parent = rig.thread
        await until(lambda: any(request.prompt != "delegate" for request in rig.model.requests))
        await rig.ask("a discussion", unlisted=True)
    async with rig.serving():
        await rig.ask("its next round", rig.thread, unlisted=True)
        listed = await rig.real_agent.recent_threads(rig.folder)
        assert [(thread.id, thread.title) for thread in listed] == [(parent, "delegate")]
        assert await rig.real_agent.recent_threads(rig.scratch) == []


async def test_a_thread_at_work_is_not_let_go(rig):
    async with rig.serving(), trio.open_nursery() as nursery:
        nursery.start_soon(rig.ask, "[[hang]]")
        await until(lambda: rig.events and rig.model.requests)
        with pytest.raises(AgentError) as caught:
            await rig.real_agent.hand_off(rig.thread, rig.folder)
        assert caught.value.failure is Failure.THREAD_BUSY
        assert not rig.model.requests[0].abandoned.is_set()
        nursery.cancel_scope.cancel()


async def test_a_thread_is_titled_by_its_first_words(rig):
    async with rig.serving():
        await rig.ask("修复 the login test")
        threads = ["not-an-id", rig.thread, "01a2ae46-d2d1-7581-b620-5ebb32e693aa"]
        titles = await rig.real_agent.thread_titles(TurnRequest("", Workspace(rig.folder)), threads)
    assert titles == {rig.thread: "修复 the login test"}

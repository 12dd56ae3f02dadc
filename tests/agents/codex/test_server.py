"""The real Codex's process and threads, as they come and go."""

import trio

from claw.agents.codex import server
from claw.core.turns import AgentError, Failure
from tests.agents.binaries import dead_address
from tests.agents.codex.rig import CODEX, until
from tests.processes import kill


async def take_over(rig, agent, thread):
    """Resume a thread as soon as the process that holds it lets go."""
    with trio.fail_after(60):
        while True:
            try:
                return await rig.ask(agent, "mine now", thread)
            except AgentError as error:
                assert error.failure is Failure.THREAD_BUSY
                await trio.sleep(0.05)


async def test_a_killed_codex_fails_its_turn_and_comes_back_by_itself(rig):
    async def kill_in_mid_turn():
        await until(lambda: rig.model.requests)
        kill(rig.servers())

    async with rig.serving() as agent, trio.open_nursery() as nursery:
        nursery.start_soon(kill_in_mid_turn)
        assert (await rig.failure(agent, "[[hang]]")).failure is Failure.AGENT_DIED
        await until(lambda: agent.trouble is Failure.AGENT_DIED)
        await until(lambda: agent.trouble is None)
        assert await rig.ask(agent, "next", rig.thread) == "echo: next"


async def test_a_login_is_picked_up_by_the_next_turn(rig):
    rig.require_login()
    async with rig.serving() as agent:
        await until(lambda: agent.trouble is Failure.SIGNED_OUT)
        error = await rig.failure(agent, "hi")
        assert (error.failure, error.detail) == (Failure.SIGNED_OUT, "")
        assert not rig.model.requests
        rig.log_in("expired-key")
        assert (await rig.failure(agent, "[[http:401]]")).failure is Failure.SIGNED_OUT
        rig.log_in("fresh-key")
        assert await rig.ask(agent, "hi") == "echo: hi"
        assert agent.trouble is None
    assert rig.model.requests[-1].headers["authorization"] == "Bearer fresh-key"


async def test_a_start_that_fails_for_want_of_network_says_so_and_is_tried_again(rig):
    working = rig.config.read_text()
    rig.require_login()
    rig.log_in_to_chatgpt(dead_address())
    async with rig.serving() as agent:
        assert (await rig.failure(agent, "hi")).failure is agent.trouble is Failure.MODEL_UNREACHABLE
        rig.config.with_name("auth.json").unlink()
        rig.config.write_text(working)
        await until(lambda: agent.trouble is None)


async def test_an_install_is_picked_up_by_the_next_turn(rig):
    binary = rig.scratch / "codex"
    async with rig.serving(binary) as agent:
        await until(lambda: agent.trouble is Failure.NOT_INSTALLED)
        binary.symlink_to("/bin/false")
        assert (await rig.failure(agent, "hi")).failure is Failure.CANNOT_START
        binary.unlink()
        binary.symlink_to(CODEX)
        assert await rig.ask(agent, "hi") == "echo: hi"


async def test_an_idle_thread_passes_to_another_process_which_then_holds_it(rig):
    async with rig.serving(idle_thread=0.05) as first, rig.serving() as second:
        await rig.ask(first, "the word is plum")
        thread = rig.thread
        assert await take_over(rig, second, thread) == "echo: mine now"
        assert "plum" in str(rig.model.requests[-1].body["input"])
        assert (await rig.failure(first, "hi", thread)).failure is Failure.THREAD_BUSY


async def test_a_turn_that_meets_its_thread_being_unloaded_resumes_it(rig):
    async with rig.serving(idle_thread=0) as agent:
        await rig.ask(agent, "one")
        assert await rig.ask(agent, "two", rig.thread) == "echo: two"


async def test_too_many_idle_threads_unload_the_oldest(rig, monkeypatch):
    monkeypatch.setattr(server, "MAX_IDLE_THREADS", 1)
    async with rig.serving() as first, rig.serving() as second:
        await rig.ask(first, "one")
        oldest = rig.thread
        await rig.ask(first, "two")
        assert await take_over(rig, second, oldest) == "echo: mine now"


async def test_an_idle_codex_is_closed_and_started_again_on_demand(rig):
    async with rig.serving(idle_process=0.05) as agent:
        await rig.ask(agent, "[[stream:2:0.1]]")
        await until(lambda: not rig.servers())
        assert agent.trouble is None
        assert await rig.ask(agent, "next", rig.thread) == "echo: next"

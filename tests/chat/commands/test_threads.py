import pytest
import trio
import trio.testing

from claw.texts import Say
from tests.fakes.world import open_world


async def test_new_takes_its_place_in_the_queue(autojump_clock):
    async with open_world() as world:
        for text in ("sleep 5", "same", "/new", "fresh"):
            await world.tell(text)
        await trio.sleep(10)
        assert [request.thread for request in world.agent.requests] == [None, "0a1-thread", None]
        assert await world.ask("/new fix it") == [Say.NEW_TAKES_NOTHING.text("en")]


@pytest.mark.parametrize("name", ["2", "２", "0A1", "`0a1-thread`"])
async def test_switch_and_delete_by_number_prefix_or_id(name, autojump_clock):
    async with open_world() as world:
        for text in ("one", "/new", "two", f"/switch\u3000{name}", "back"):
            await world.ask(text)
        assert world.agent.requests[-1].thread == "0a1-thread"
        rows = (await world.ask("/sessions"))[0].splitlines()
        assert rows[-2:] == ["2. Codex, 2 tasks · just now (current)", "    `0a1-thread`"]
        assert await world.ask(f"/delete {name}") == [Say.DELETED.text("en", id="0a1-thread")]
        await world.ask("afresh")
        assert world.agent.requests[-1].thread is None


async def test_a_chat_sees_only_its_own_threads(autojump_clock):
    async with open_world() as world:
        for text in ("one", "/new", "two"):
            await world.ask(text)
        assert await world.ask("/switch 0a") == [Say.AMBIGUOUS_THREAD.text("en", count=2)]
        assert await world.ask("/switch") == [Say.WHICH_THREAD.text("en")]
        assert await world.ask("/sessions", sender="bob") == [Say.NO_THREADS.text("en")]
        for command in ("/switch 0a1-thread", "/delete 1"):
            assert await world.ask(command, sender="bob") == [Say.NO_SUCH_THREAD.text("en")]

import pytest
import trio
import trio.testing

from claw.core.files import MAX_FILES, Attachment
from claw.core.inbound import Quote
from tests.fakes.world import memory_store, open_world


def file(name, seconds=0, refusal=""):
    return {"attachments": (Attachment(name, refusal, size=seconds),)}


def images(request):
    return [path.name for path in request.images]


async def test_a_burst_keeps_its_order_and_goes_with_one_prompt(files_world, autojump_clock):
    world = files_world
    for name, seconds in (("b.png", 9), ("a.png", 0), ("a.png", 1), ("日志 1.log", 0)):
        await world.tell("", **file(name, seconds))
    await world.ask("why?", **file("own.png"), wait=20)
    await world.ask("next")
    first, second = world.agent.requests
    assert images(first) == ["b.png", "a.png", "a.png", "own.png"] and '/日志 1.log"' in first.prompt
    assert all(path.exists() for path in first.images)
    assert (second.prompt, second.images) == ("next", ())
    assert [text[:4] for text in world.link.texts()] == ["Got "] * 4 + ["echo"] * 2


async def test_a_download_holds_no_slot_and_stop_cancels_it(files_world, files, autojump_clock):
    world = files_world
    await world.tell("look", **file("slow.png", 100))
    assert await world.ask("hi", sender="bob") == ["echo: hi"]
    await world.ask("/stop")
    await world.ask("", **file("slow.png", 100))
    await world.ask("/stop", wait=200)
    assert (world.agent.prompts, files.on_disk) == (["hi"], [])
    assert world.states()["m1"] == world.states()["m4"] == "stopped"


@pytest.mark.parametrize("command", ["/stop", "/new"])
async def test_pending_files_are_dropped(files_world, files, command, autojump_clock):
    world = files_world
    await world.ask("", **file("a.png"))
    assert (await world.ask(command))[0].endswith("Waiting files discarded: 1.")
    assert (await world.ask("hi"), files.on_disk) == (["echo: hi"], [])


async def test_pending_files_outlive_retirement_and_a_restart(files, autojump_clock):
    store = memory_store()
    async with open_world(files=files, store=store) as world:
        await world.ask("", **file("a.png"), wait=100)
        assert world.app.router.conversations == 0
    async with open_world(files=files, store=store) as world:
        await world.ask("why?")
    store.database.close()
    assert images(world.agent.requests[0]) == ["a.png"]


async def test_a_question_behind_a_refused_file_is_not_run_and_a_later_one_knows(files_world, autojump_clock):
    world = files_world
    await world.tell("", **file("a.png", 2, "fake_ip"))
    refusal, not_run = await world.ask("why?", wait=5)
    assert "`a.png`" in refusal and "fake-ip-filter" in refusal
    assert not_run.startswith("Not run.") and not world.agent.prompts
    assert 'do not have them.]\n- "a.png"' in (await world.ask("why?"))[0]


async def test_a_prompt_whose_file_is_refused_or_gone_is_not_run(files_world, files, autojump_clock):
    world = files_world
    assert (await world.ask("看看", **file("a.sh", 0, "is_code")))[0].startswith("未执行。已拒收 `a.sh`")
    await world.ask("", **file("a.png"))
    (files.folder / "1/a.png").unlink()
    assert "no longer have `a.png`" in (await world.ask("why is that?", **file("b.png")))[0]
    assert (world.agent.prompts, files.on_disk) == ([], ["b.png"])  # kept for the offer


async def test_the_file_past_the_limit_is_refused_unfetched(files_world, files, autojump_clock):
    world = files_world
    for number in range(MAX_FILES + 1):
        await world.tell("", **file(f"{number}.png", 1))
    await trio.sleep(30)
    assert world.link.texts()[-1].startswith("No room for `16.png`") and len(files.fetched) == MAX_FILES


async def test_only_the_files_of_allowed_people_are_fetched(files_world, files, autojump_clock):
    world = files_world
    await world.ask("look", sender="mallory", **file("own.png"))
    notice, _ = await world.ask("look", quote=Quote("mallory", "", **file("bad.png")))
    await world.ask("look", quote=Quote("bob", "", **file("good.png")))
    assert "left out the quoted `bad.png`" in notice and files.fetched == ["good.png"]
    assert [images(request) for request in world.agent.requests] == [[], ["good.png"]]


async def test_a_reply_to_the_bots_own_picture_passes_it_on(files_world, autojump_clock):
    [_] = await files_world.ask("make it blue", quote=Quote("the-bot", "", **file("chart.png"), is_ours=True))
    assert images(files_world.agent.requests[0]) == ["chart.png"]

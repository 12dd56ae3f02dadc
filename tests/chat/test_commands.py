import string
from pathlib import Path

import pytest
import trio

from claw.chat.commands.table import COMMANDS
from claw.chat.reading import detect_language
from claw.core.inbound import AppRequest
from claw.core.turns import Workspace
from claw.texts import Say
from tests.fakes.world import open_world


@pytest.mark.parametrize("typed", ["/HELP", "／help", "\u3000/Help\r\n", "／ｈｅｌｐ", "\ufeff/ help。"])
async def test_a_command_works_however_it_is_typed(typed, autojump_clock):
    async with open_world() as world:
        (reply,) = await world.ask(typed)
        assert all(f"/{name}" in reply for name in COMMANDS)
        assert not world.agent.requests


@pytest.mark.parametrize("text", ["/etc/hosts is wrong", "/stop.sh fails", "/newton", "please /stop", "/"])
async def test_other_slashes_are_prompts(text, autojump_clock):
    async with open_world() as world:
        assert await world.ask(text) == [f"echo: {text}"]


async def test_status_bypasses_the_queue(autojump_clock):
    async with open_world() as world:
        await world.ask("hang", wait=7)
        await world.ask("two")
        (status,) = await world.ask("/status")
        for part in (
            "running for 8 s",
            "Queued: 1",
            "`0a1-thread`",
            "`/project`",
            "fake-model",
            "no network",
        ):
            assert part in status


@pytest.mark.parametrize(("extra", "is_barred"), [("/data", True), ("/project/.git", False)])
async def test_status_says_whether_git_is_writable(extra, is_barred, autojump_clock):
    async with open_world(workspace=Workspace(Path("/project"), extra_folders=(Path(extra),))) as world:
        (status,) = await world.ask("/status")
        assert f"`{extra}`" in status and ("not in .git" in status) == is_barred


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
        assert rows[-1].startswith("2. `0a1-thread`, turns: 2") and rows[-1].endswith("(current)")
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


async def test_the_app_can_make_list_and_delete_threads_but_not_control_the_device(autojump_clock):
    async with open_world() as world:

        async def request(action, **fields):
            await world.push(world.event(AppRequest, action=action, context="c", **fields))
            await trio.sleep(1)
            return world.link.sent[-1][1]

        await world.ask("one")
        made = await request("new_thread")
        await world.ask("two")
        assert (await request("status")).threads == ("0a2-thread", "0a1-thread")
        assert (await request("delete_thread", thread=made.thread)).outcome == "ok"
        assert (await request("delete_thread", thread=made.thread)).outcome == "not_found"
        assert (await request("status")).threads == ("0a1-thread",)
        assert (await request("control_device")).outcome == "declined"


@pytest.mark.parametrize(("lang", "spoken"), [("auto", "zh"), ("en", "en")])
async def test_the_bot_speaks_the_language_last_written(lang, spoken, autojump_clock):
    async with open_world(lang=lang) as world:
        await world.ask("你好")
        assert await world.ask("/new") == [Say.NEW_THREAD.text(spoken)]
        await world.ask("thanks")
        assert await world.ask("/new") == [Say.NEW_THREAD.text("en")]


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("fix 这个 bug", "zh"),
        ("Traceback (most recent call last)\n  File a\n这是什么错", "zh"),
        ("Please translate 你好 into English", "en"),
        ("42", None),
    ],
)
async def test_language_detection(text, language, autojump_clock):
    assert detect_language(text) == language


async def test_both_languages_take_the_same_values(autojump_clock):
    for say in Say:
        english, chinese = ({name for _, name, _, _ in string.Formatter().parse(t) if name} for t in say)
        assert english == chinese, say

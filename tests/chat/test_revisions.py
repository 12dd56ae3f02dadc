import pytest
import trio
import trio.testing
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from claw.core.errors import ClawError
from claw.core.files import Attachment
from claw.core.inbound import Deletion, Forward
from claw.core.keys import ChatKey, MessageRef
from claw.texts import Say
from tests.chat.rig import LinkWithCopies, all_ended, delete, edit, press, read_only
from tests.fakes.world import FakeLink, open_world
from tests.phrases import says


async def test_an_edit_changes_a_queued_prompt_and_keeps_its_place(autojump_clock):
    async with open_world() as world:
        await world.ask("sleep 10")
        wrong = await world.tell("delete branch main")
        await world.ask("last")
        assert says(*await edit(world, wrong, "delete branch main-old"), Say.EDITED)
        await trio.sleep(10)
        assert world.agent.prompts == ["sleep 10", "delete branch main-old", "last"]
        assert sum(says(text, Say.QUEUED) for text in world.link.texts()) == 2
        assert set(world.states().values()) == {"answered"}


async def test_an_edit_changes_a_prompt_that_waits_for_a_slot_or_a_download(
    files_world, files, autojump_clock
):
    world = files_world
    await world.ask("sleep 20", sender="bob")
    wrong = await world.tell("one", attachments=(Attachment("a.png", size=3),))
    await trio.sleep(1)
    await edit(world, wrong, "two", wait=5)
    await edit(world, wrong, "three", wait=30)
    assert [prompt.split()[0] for prompt in world.agent.prompts] == ["sleep", "three"]
    assert files.on_disk == ["a.png"] and world.app.pool.statistics() == (0, 0)


async def test_an_edit_to_a_running_or_finished_message_runs_nothing(autojump_clock):
    async with open_world() as world:
        message = await world.tell("sleep 5")
        await trio.sleep(1)
        assert says(*await edit(world, message, "other"), Say.EDITED_WHILE_RUNNING)
        await trio.sleep(5)
        assert says(*await edit(world, message, "/new"), Say.EDITED_TOO_LATE)
        assert world.agent.prompts == ["sleep 5"]


async def test_a_mistyped_command_can_be_corrected(autojump_clock):
    async with open_world() as world:
        await world.ask("hang")
        status, stop = await world.tell("/info"), await world.tell("/halt")
        await trio.sleep(1)
        assert any(says(text, Say.RUNNING) for text in await edit(world, status, "/status"))
        assert any(says(text, Say.STOPPED_TURN) for text in await edit(world, stop, "/stop"))
        assert world.agent.prompts == ["hang"] and all_ended(world)


@pytest.mark.parametrize(
    ("before", "after", "on_claude"),
    [("/route direct", "just a prompt", []), ("just a prompt", "/route direct", ["last"])],
)
async def test_later_prompts_follow_an_edited_command(before, after, on_claude, claude, autojump_clock):
    async with open_world() as world:
        await world.ask("/coder claude")
        await world.ask("sleep 10")
        middle = await world.tell(before)
        await world.ask("last")
        await edit(world, middle, after, wait=20)
        assert claude.prompts == on_claude and all_ended(world)


@pytest.mark.parametrize("sender", ["bob", "eve"])
async def test_only_its_author_edits_a_message(sender, autojump_clock):
    async with open_world() as world:
        await world.ask("sleep 10", group="g")
        message = await world.tell("mine", group="g")
        await trio.sleep(1)
        assert await edit(world, message, "theirs", sender=sender) == []
        await trio.sleep(10)
        assert world.agent.prompts[1:] == ["mine"]


async def test_edits_of_chatter_and_of_unknown_messages_get_no_reply(autojump_clock):
    async with open_world() as world:
        chatter = await world.tell("lunch?", group="g", addressed=False)
        assert await edit(world, chatter, "dinner?") == []
        assert await edit(world, world.event(text="never came"), "at all") == []
        assert says(*await edit(world, replace(chatter, addressed=True), "run"), Say.EDITED_TOO_LATE)
        assert not world.agent.requests


async def test_a_deleted_message_is_cancelled_unless_it_runs(autojump_clock):
    async with open_world() as world:
        running, waiting = await world.tell("sleep 10"), await world.tell("oops")
        await trio.sleep(1)
        assert await delete(world, waiting, sender="eve") == await delete(world, waiting, sender="bob") == []
        assert says(*await delete(world, waiting), Say.MESSAGE_DELETED)
        assert says(*await delete(world, running), Say.DELETED_WHILE_RUNNING)
        await trio.sleep(10)
        assert await delete(world, running) == []
        assert world.agent.prompts == ["sleep 10"] and world.states()[waiting.ref.id] == "stopped"


async def test_the_service_can_report_a_deletion_without_its_chat_or_sender(autojump_clock):
    async with open_world() as world:
        await world.ask("sleep 10", group="g", topic="7")
        waiting = await world.tell("oops", group="g", topic="7")
        for target in (waiting.ref.id, "one of the bot's own"):
            ref = MessageRef(f"recall-{target}", "", 0)
            await world.push(Deletion(chat=ChatKey("im", "private", ""), ref=ref, target=target))
        await trio.sleep(20)
        assert world.agent.prompts == ["sleep 10"] and len(world.states()) == 3


async def test_a_deletion_that_overtakes_its_message_keeps_it_from_running(autojump_clock):
    async with open_world() as world:
        deleted, anothers = world.event(text="oops"), world.event(text="fine", sender="bob")
        for message in (deleted, anothers):
            await delete(world, message)
            await world.push(message)
        await trio.sleep(1)
        assert world.agent.prompts == ["fine"]


async def test_deleting_a_bare_file_takes_it_back(files_world, files, autojump_clock):
    world = files_world
    secret = await world.tell("", attachments=(Attachment("keys.txt"),))
    await world.ask("", attachments=(Attachment("app.log"),))
    assert says(*await delete(world, secret), Say.MESSAGE_DELETED)
    await world.ask("look")
    assert "keys.txt" not in world.agent.prompts[0] and files.on_disk == ["app.log"]


@pytest.mark.parametrize(
    "material", [{"forwards": (Forward("Carol", "secret"),)}, {"attachments": (Attachment("secret.txt"),)}]
)
async def test_what_is_deleted_is_taken_from_a_prompt_that_waits_for_a_slot(
    material, files_world, autojump_clock
):
    world = files_world
    await world.ask("sleep 10", sender="bob")
    secret = await world.tell("", **material)
    await world.ask("look")
    assert says(*await delete(world, secret), Say.MESSAGE_DELETED)
    await trio.sleep(10)
    assert world.agent.prompts[1:] == ["look"]


async def test_an_offered_task_follows_edits_and_deletions(autojump_clock):
    async with open_world(link=FakeLink(buttons=True)) as world:
        old = await world.tell("delete branch main", age=4000)
        await edit(world, old, "delete branch main-old", age=3900)
        await press(world, Say.RUN_NOW)
        await delete(world, await world.tell("oops", age=4000))
        assert says(*await press(world, Say.RUN_NOW), Say.NO_SUCH_RETRY)
        assert world.agent.prompts == ["delete branch main-old"]


@pytest.mark.parametrize(
    ("change", "runs", "phrase"),
    [
        (lambda message: replace(message, text="new"), ["new"], Say.EDITED),
        (lambda message: replace(message, text="/new"), [], Say.EDITED_UNREAD),
        (lambda message: None, [], Say.MESSAGE_DELETED),
        (lambda message: ClawError("no network"), ["old"], Say.QUEUED),
    ],
)
async def test_where_edits_are_not_reported_a_waiting_prompt_is_read_again(
    change, runs, phrase, autojump_clock
):
    link = LinkWithCopies(hides_edits=True)
    link.abilities = replace(link.abilities, buttons=False)
    async with open_world(link=link) as world:
        await link.tell(world, "sleep 10")
        waiting = await link.tell(world, "old")
        link.copies[waiting.source] = change(waiting)
        await trio.sleep(20)
        assert world.agent.prompts[1:] == runs and link.fetched == [waiting.source]
        assert any(says(text, phrase) for text in link.texts()) and all_ended(world)


STEP = st.tuples(
    st.sampled_from(["send", "send", "edit", "edit", "delete", "cancel", "add", "stop", "new", "disk"]),
    st.integers(0, 3),
    st.sampled_from([0, 0, 0.1, 0.25, 1]),
)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(STEP, max_size=14), st.booleans())
def test_in_any_order_a_message_runs_once_at_most_and_as_last_confirmed(steps, sends_apart):
    async def play():
        async with open_world(link=FakeLink(sends_apart=sends_apart), max_concurrent=1) as world:
            await world.tell("sleep 1 elsewhere", sender="bob")
            sent, confirmed = [await world.tell("sleep 1 first v0")], {}
            for number, (action, which, pause) in enumerate(steps, 1):
                target, before = sent[-1 - which % len(sent)], len(world.link.texts())
                name = target.text.split()[2]
                if action == "send":
                    sent.append(await world.tell(f"sleep 1 n{number} v0"))
                elif action == "edit":
                    await edit(world, target, f"sleep 1 {name} v{number}", wait=0)
                elif action == "delete":
                    await world.push(world.event(Deletion, target=target.ref.id))
                elif action == "disk":
                    read_only(world.store)
                    await trio.sleep(pause)
                    read_only(world.store, False)
                    await trio.sleep(10)
                else:
                    queued = f"/queue {action} {target.ref.code}"
                    await world.tell(queued if action in ("cancel", "add") else f"/{action}")
                await trio.testing.wait_all_tasks_blocked()
                for text in world.link.texts()[before:]:
                    if says(text, Say.EDITED):
                        confirmed[name] = f"v{number}"
                    elif says(text, Say.MESSAGE_DELETED) or says(text, Say.CANCELLED):
                        confirmed[name] = "never"
                await trio.sleep(pause)
            await trio.sleep(60)
            assert all_ended(world) and world.app.pool.statistics() == (0, 0)
            assert not any(says(text, Say.CRASHED) for text in world.link.texts())
        ran = [prompt.split()[2:] for prompt in world.agent.prompts if "elsewhere" not in prompt]
        assert len(ran) == len(dict(ran))
        assert all(version == confirmed.get(name, "v0") for name, version in ran)

    trio.run(play, clock=trio.testing.MockClock(autojump_threshold=0))

import pytest
import trio

from claw.config.settings import Project
from claw.core.features import OwnCommand, OwnCommands
from claw.core.files import Attachment
from claw.core.inbound import Forward
from claw.core.outbound import Ended
from claw.core.turns import AgentError, Failure, Workspace
from claw.texts import Say
from tests.chat.failing import Failing
from tests.chat.rig import LinkWithCopies, all_ended, delete, offers, press
from tests.fakes.world import FakeLink, memory_store, open_world
from tests.phrases import says

BUSY = AgentError(Failure.MODEL_BUSY)
FORWARD = Forward("Carol", "It crashes.")


def failing_world(*errors, **options):
    return open_world(**{"link": FakeLink(buttons=True), "agent": Failing(*errors or [BUSY]), **options})


def names(request):
    return [path.name for path in request.files if path.exists()]


async def test_a_failed_task_runs_again_once_and_only_when_asked(autojump_clock):
    async with failing_world(link=FakeLink(buttons=True, preview_every=1)) as world:
        [reply] = await world.ask("deploy", wait=3600)
        assert reply == Say.MODEL_BUSY.text("en", detail="") and world.agent.prompts == ["deploy"]
        assert [item.markdown for _, item in world.link.sent if isinstance(item, Ended)] == [reply]
        [retry] = offers(world)[0].buttons
        for _ in range(3):
            await world.tell(retry.command, pressed=True)
        await trio.sleep(5)
        assert world.agent.prompts == ["deploy"] * 2 and all_ended(world)
        assert world.agent.requests[1].thread == "0a1-thread"


async def test_without_buttons_the_reply_says_what_to_type(autojump_clock):
    async with failing_world(link=FakeLink()) as world:
        [reply] = await world.ask("deploy")
        assert await world.ask(reply.split("`")[-2]) == ["echo: deploy"]


async def test_a_relayed_task_gets_no_offer(autojump_clock):
    async with failing_world() as world:
        assert says(*await world.ask("deploy", relayed_by="system"), Say.MODEL_BUSY) and not offers(world)


@pytest.mark.parametrize("failure", [Failure.MODEL_BUSY, Failure.SIGNED_OUT], ids=["started", "not started"])
async def test_each_retry_has_the_files_and_forwards_once(failure, files, autojump_clock):
    async with failing_world(AgentError(failure), BUSY, files=files) as world:
        await world.ask("", attachments=(Attachment("before.log"),), forwards=(FORWARD,))
        await world.ask("why?", attachments=(Attachment("own.png"),))
        await press(world, Say.RETRY)
        await press(world, Say.RETRY)
        await world.ask("next")
        *_, failed, retried, following = world.agent.requests
    assert retried.prompt == failed.prompt and retried.prompt.count("> It crashes.") == 1
    assert names(retried) == files.fetched == ["before.log", "own.png"] and following.prompt == "next"


async def test_after_a_restart_it_still_has_what_was_sent_before_it(files, autojump_clock):
    store, link = memory_store(), LinkWithCopies()
    async with failing_world(store=store, link=link, files=files) as world:
        await link.tell(world, "", attachments=(Attachment("before.log"),), forwards=(FORWARD,))
        await link.tell(world, "why? secret")
        await trio.sleep(1)
    [offer] = offers(world)
    assert b"secret" not in store.database._connection.serialize()
    async with open_world(store=store, link=LinkWithCopies(link.copies), files=files) as world:
        await press(world, Say.RETRY, offer)
    [request] = world.agent.requests
    assert request.prompt.startswith("why?") and request.prompt.count("> It crashes.") == 1
    assert names(request) == ["before.log"]


@pytest.mark.parametrize("is_retried", [True, False])
async def test_a_file_that_comes_just_after_the_failure_is_answered_and_reaches_the_next_turn(
    is_retried, files, autojump_clock
):
    async with failing_world(link=FakeLink(buttons=True, sends_apart=True), files=files) as world:
        await world.ask("why?", at=0)
        assert says(*await world.ask("", attachments=(Attachment("late.log"),), at=0.5), Say.FILES_PENDING)
        await (press(world, Say.RETRY) if is_retried else world.ask("look", at=60))
        assert names(world.agent.requests[-1]) == ["late.log"]


async def test_an_earlier_file_that_has_been_swept_away_is_named(files, autojump_clock):
    async with failing_world(files=files) as world:
        await world.ask("", attachments=(Attachment("before.log"),), forwards=(FORWARD,))
        await world.ask("why?")
        world.agent.requests[0].files[0].unlink()
        assert says(*await press(world, Say.RETRY), Say.FILES_GONE, names="before.log")
        await press(world, Say.RUN_WITHOUT)
        assert "> It crashes." in world.agent.prompts[1] and '- "before.log"' in world.agent.prompts[1]


async def test_a_forward_that_was_deleted_is_not_sent_again(autojump_clock):
    async with failing_world() as world:
        forwarded = await world.tell("", forwards=(FORWARD,))
        await world.ask("why?")
        await delete(world, forwarded)
        assert says(*await press(world, Say.RETRY), Say.NO_SUCH_RETRY)


@pytest.mark.parametrize(("failure", "left"), [(Failure.MODEL_BUSY, ["a.png"]), (Failure.SIGNED_OUT, [])])
async def test_discarding_spares_only_the_files_that_a_thread_has_seen(failure, left, files, autojump_clock):
    async with failing_world(AgentError(failure), files=files) as world:
        task = await world.tell("why?", attachments=(Attachment("a.png"),))
        await trio.sleep(1)
        assert says(*await world.ask(f"/retry {task.ref.code} discard"), Say.RETRY_DISCARDED)
        assert files.on_disk == left


async def test_a_command_that_only_starts_a_turn_is_retried_by_anyone(autojump_clock):
    async with failing_world() as world:
        await world.ask("/steer deploy", group="g", sender="bob")
        assert await press(world, Say.RETRY, group="g") == ["echo: deploy"]


async def test_a_task_is_retried_only_in_its_own_project(tmp_path, autojump_clock):
    async with failing_world(projects=(Project("shop", Workspace(tmp_path)),)) as world:
        await world.ask("deploy")
        [offer] = offers(world)
        await world.ask("/project shop")
        assert says(*await press(world, Say.RETRY, offer), Say.RETRY_ELSEWHERE, project="default")
        await world.ask("sleep 5")
        await world.ask("/project default")
        await press(world, Say.RETRY, offer, wait=10)
        first, _, again = world.agent.requests
        assert (again.prompt, again.workspace) == ("deploy", first.workspace)


async def test_a_queued_project_change_does_not_take_a_retry_along(tmp_path, autojump_clock):
    async with failing_world(projects=(Project("shop", Workspace(tmp_path)),)) as world:
        await world.ask("deploy")
        [offer] = offers(world)
        await world.ask("sleep 5")
        await world.ask("/project shop")
        assert says((await press(world, Say.RETRY, offer, wait=10))[-1], Say.RETRY_PROJECT_LEFT)
        assert world.agent.prompts == ["deploy", "sleep 5"]


async def test_a_plan_and_its_pressed_approval_are_retried_as_what_they_were(autojump_clock):
    async with failing_world() as world:
        await world.ask("/plan the move")
        await press(world, Say.RETRY)
        world.agent.errors.append(BUSY)
        await press(world, Say.APPROVE)
        await press(world, Say.RETRY)
        plan, replan, approval, again = world.agent.requests
    assert (replan.purpose, replan.prompt, replan.workspace.level) == ("plan", plan.prompt, "read")
    assert (again.purpose, again.prompt) == ("task", approval.prompt)


@pytest.mark.parametrize("command", ["/review main", "/compact", "/revise less", "/deploy now", "//status"])
async def test_any_other_command_that_starts_a_turn_is_retried_too(command, autojump_clock):
    class WithCommands(Failing):
        async def own_commands(self, request):
            offered = (OwnCommand("deploy"), OwnCommand("status"))
            return OwnCommands(offered, can_compact=True, can_review=True)

    async with failing_world(agent=WithCommands()) as world:
        await world.ask("/plan the move")
        world.agent.errors.append(BUSY)
        await world.ask(command)
        await press(world, Say.RETRY)
        _, failed, again = [(each.purpose, each.command, each.prompt) for each in world.agent.requests]
    assert again == failed and failed[0] != "task"

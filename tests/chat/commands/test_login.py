import pytest
import trio

from claw.chat.commands.login import TIMEOUT
from claw.core.features import DeviceCode
from claw.core.log import log
from claw.core.outbound import Settled
from claw.core.turns import AgentError, Failure
from claw.texts import Say
from tests.chat.failing import Failing
from tests.chat.rig import all_ended, offers, press
from tests.fakes.world import FakeLink, memory_store, open_world
from tests.phrases import says

CODE = "WXYZ-12345"


class SignedOut(Failing):
    """Waits in `sign_in` until `end` is called."""

    trouble = Failure.SIGNED_OUT

    def __init__(self):
        super().__init__(AgentError(Failure.SIGNED_OUT))
        self.waiting = 0
        self._endings, self._next_ending = trio.open_memory_channel(1)

    async def sign_in(self, show):
        await trio.sleep(0.5)
        show(DeviceCode("http://127.0.0.1:9/device", CODE))
        self.waiting += 1
        try:
            if error := await self._next_ending.receive():
                raise error
        finally:
            self.waiting -= 1

    async def end(self, error=None):
        await self._endings.send(error)
        await trio.sleep(1)


def signed_out_world(**options):
    return open_world(**{"link": FakeLink(buttons=True), "agent": SignedOut(), **options})


async def test_the_owner_signs_in_from_the_notice_and_retries(autojump_clock):
    logged = []
    sink = log.add(lambda line: logged.append(repr(line.record)), level="DEBUG")
    async with signed_out_world() as world:
        assert "`claw login`" in (await world.ask("deploy"))[0]
        [reply] = await press(world, Say.SIGN_IN)
        assert CODE in reply and not says(reply, Say.SIGN_IN_REPLACES)
        assert await world.ask("meanwhile", wait=600) == ["echo: meanwhile"]
        await world.agent.end()
        assert says(offers(world)[-1].markdown, Say.SIGNED_IN, agent="Codex")
        assert await press(world, Say.RETRY) == ["echo: deploy"] and all_ended(world)
        assert {each.id for each in offers(world)} == {each.id for each in offers(world, Settled)}
    log.remove(sink)
    assert logged and CODE not in str(logged)


@pytest.mark.parametrize("where", [{"group": "g"}, {"sender": "bob"}])
async def test_nobody_else_and_no_group_gets_a_code(where, autojump_clock):
    async with signed_out_world() as world:
        await world.ask("deploy", **where)
        [offer] = offers(world)
        assert says(offer.markdown, Say.OWNER_CAN_SIGN_IN) and len(offer.buttons) == 1
        assert says(*await world.ask("/login", **where), Say.SIGN_IN_OWNER_ONLY)
        await world.ask("/login")
        assert says(*await world.ask("/login cancel", **where), Say.SIGN_IN_OWNER_ONLY)
        await world.ask("/stop", **where)
        assert world.agent.waiting == 1


@pytest.mark.parametrize("command", ["/ＬＯＧＩＮ Cancel", "/stop"])
async def test_one_runs_at_a_time_and_can_be_cancelled(command, autojump_clock):
    async with signed_out_world() as world:
        await world.ask("/login")
        [first] = offers(world)
        assert says(*await world.ask("/login"), Say.SIGN_IN_UNDER_WAY)
        assert says(*await world.ask(command), Say.SIGN_IN_CANCELLED) and not world.agent.waiting
        await world.ask("/login")
        assert says(*await press(world, Say.CANCEL, first), Say.NO_SIGN_IN) and world.agent.waiting
        assert says(*await press(world, Say.CANCEL), Say.SIGN_IN_CANCELLED) and not world.agent.waiting


async def test_one_that_is_stopped_before_it_has_a_code_ends_too(autojump_clock):
    async with signed_out_world() as world:
        await world.ask("/login", wait=0.1)
        assert says(*await world.ask("/stop"), Say.SIGN_IN_CANCELLED) and all_ended(world)


async def test_each_failure_has_an_ending(autojump_clock):
    async with signed_out_world(link=FakeLink()) as world:
        await world.ask("/login")
        await world.agent.end(AgentError(Failure.CANNOT_START, "not enabled"))
        assert says(world.link.texts()[-1], Say.SIGN_IN_FAILED, detail=" (not enabled)", command="claw login")
        await world.ask("/login")
        await world.agent.end(AgentError(Failure.TIMED_OUT))
        assert says(world.link.texts()[-1], Say.SIGN_IN_EXPIRED)
        assert says((await world.ask("/login", wait=TIMEOUT + 1))[-1], Say.SIGN_IN_EXPIRED)


@pytest.mark.parametrize("crashes", [False, True])
async def test_a_shutdown_or_crash_is_told_once(crashes, monkeypatch, autojump_clock):
    store, texts = memory_store(), []
    with monkeypatch.context() as crash:
        if crashes:
            crash.setattr("claw.chat.commands.login._LoginJob._finish", lambda *_: None)
        async with signed_out_world(store=store) as world:
            await world.ask("/login")
    for _ in range(2):
        texts += world.link.texts()
        async with signed_out_world(store=store) as world:
            await trio.sleep(1)
    assert [*texts, *world.link.texts()].count(Say.SIGN_IN_CUT_SHORT.english) == 1


async def test_signing_in_again_says_that_it_replaces_the_account(autojump_clock):
    async with signed_out_world() as world:
        world.agent.trouble = None
        assert says(*await world.ask("/login codex"), Say.SIGN_IN_REPLACES)


async def test_an_agent_that_cannot_is_sent_to_the_terminal(claude, autojump_clock):
    async with signed_out_world() as world:
        assert says(*await world.ask("/login Claude"), Say.SIGN_IN_IN_TERMINAL, command="claw login claude")
        assert says(*await world.ask("/login nobody"), Say.SIGN_IN_UNKNOWN_AGENT)
        assert "`claw login claude`" in (await world.ask("use claude to fail signed_out"))[0]
        assert [button.label for button in offers(world)[-1].buttons] == ["Retry"]


@pytest.mark.parametrize("command", ["/login", "/answer yes"])
async def test_an_old_one_is_never_offered(command, autojump_clock):
    async with signed_out_world() as world:
        assert says(*await world.ask(command, age=4000), Say.SEND_AGAIN) and not offers(world)

"""Signing the real Codex in by device code, at a fake issuer."""

import pytest
import trio

from claw.core.turns import AgentError, Failure
from tests.agents.binaries import dead_address
from tests.agents.codex.rig import until
from tests.fakes.issuer import Issuer


@pytest.fixture
def issuer(rig):
    with Issuer() as issuer:
        rig.env |= issuer.require_sign_in(rig.env)
        yield issuer


async def failure_of(agent, show=pytest.fail):
    with pytest.raises(AgentError) as caught:
        await agent.sign_in(show)
    return caught.value


async def test_an_expired_code_can_be_followed_by_one_that_signs_the_next_turn_in(rig, issuer):
    shown = []

    def enter(device):
        shown.append(device)
        issuer.enter(device.code)

    async with rig.serving() as agent:
        await until(lambda: agent.trouble is Failure.SIGNED_OUT)
        expired = await failure_of(agent, lambda device: issuer.expire(device.code))
        assert (expired.failure, agent.trouble) == (Failure.TIMED_OUT, Failure.SIGNED_OUT)
        await agent.sign_in(enter)
        assert agent.trouble is None
        assert await rig.ask(agent, "hi") == "echo: hi"
    assert [(device.url, device.code) for device in shown] == [
        (f"{issuer.url}/codex/device", issuer.codes[1])
    ]
    assert rig.model.requests[-1].headers["authorization"] == f"Bearer {issuer.token}"


async def test_a_sign_in_from_a_terminal_ends_the_trouble_at_once(rig, issuer):
    async with rig.serving() as agent:
        await until(lambda: agent.trouble is Failure.SIGNED_OUT)
        rig.log_in()
        assert agent.trouble is None
        assert await rig.ask(agent, "hi") == "echo: hi"


async def test_a_new_sign_in_replaces_one_that_works_but_cuts_no_turn(rig, issuer):
    rig.log_in("old-key")
    async with rig.serving() as agent:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(rig.ask, agent, "[[hang]]")
            await until(lambda: rig.model.requests)
            await agent.sign_in(lambda device: issuer.enter(device.code))
            assert not rig.model.requests[0].abandoned.is_set()
            nursery.cancel_scope.cancel()
        await rig.ask(agent, "hi")
    keys = [request.headers["authorization"] for request in rig.model.requests]
    assert keys == ["Bearer old-key", f"Bearer {issuer.token}"]


async def test_cancelling_leaves_nothing_that_could_redeem_the_code(rig, issuer):
    async with rig.serving() as agent:
        await until(lambda: agent.trouble is Failure.SIGNED_OUT)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(agent.sign_in, lambda _: None)
            await until(lambda: issuer.polled)
            assert rig.servers()
            nursery.cancel_scope.cancel()
        assert not rig.servers()
        issuer.enter(issuer.codes[0])
        assert (await rig.failure(agent, "hi")).failure is Failure.SIGNED_OUT


async def test_a_sign_in_that_cannot_begin_says_why(rig, issuer):
    async with rig.serving() as agent:
        issuer.gives_codes = False
        assert "device code login is not enabled" in (await failure_of(agent)).detail
        rig.env["CODEX_APP_SERVER_LOGIN_ISSUER"] = dead_address()
        assert (await failure_of(agent)).failure is Failure.MODEL_UNREACHABLE
        rig.config.write_text(rig.config.read_text().replace("requires_openai_auth = true", ""))
        assert "takes no sign-in" in (await failure_of(agent)).detail

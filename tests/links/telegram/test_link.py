import pytest

from claw.core.errors import ClawError
from claw.core.link import LinkDown, LinkStopped
from claw.links.telegram.link import MAX_CONFLICTS, verify
from tests.links.telegram.rig import open_rig


@pytest.mark.parametrize(("status", "verdict"), [(401, LinkStopped), (404, LinkStopped), (502, LinkDown)])
async def test_a_refusal_never_shows_the_token(status, verdict, caplog):
    caplog.set_level("DEBUG")
    async with open_rig() as rig:
        rig.fake.fail("getMe", status, f"no /bot{rig.fake.token}", times=2)
        error = await rig.connect()
        with pytest.raises(ClawError) as refused:
            await verify(rig.channel)
        assert isinstance(error, verdict)
        assert rig.fake.token.partition(":")[2] not in f"{error!r}{refused.value!r}{caplog.text}"
        assert await verify(rig.channel) == "@claw_test_bot"
        assert not rig.fake.called("getUpdates")


async def test_a_rival_poller_is_retried_briefly_and_then_reported():
    async with open_rig() as rig:
        rig.fake.fail("getUpdates", 409, "Conflict: terminated by other getUpdates request", times=99)
        errors = [type(await rig.connect()) for _ in range(MAX_CONFLICTS)]
        assert errors == [LinkDown] * (MAX_CONFLICTS - 1) + [LinkStopped]


async def test_another_programs_webhook_is_reported_and_left_alone():
    async with open_rig(webhook="https://example.org/secret") as rig:
        error = await rig.connect()
        with pytest.raises(ClawError, match="has a webhook") as refused:
            await verify(rig.channel)
        assert isinstance(error, LinkStopped) and "has a webhook" in str(error)
        assert "secret" not in f"{error}{refused.value}"
        assert rig.fake.webhook

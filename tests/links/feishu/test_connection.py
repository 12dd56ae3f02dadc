import traceback

import pytest

from claw.core.link import LinkDown, LinkStopped
from claw.links.feishu.link import FeishuLink
from tests.fakes.feishu import open_feishu
from tests.links.feishu.rig import Rig, channel_for


async def failure(feishu, connected=None):
    """How one connection ends. No secret may show, even in a traceback."""
    port = Rig(feishu, None)
    port.connected = connected
    with pytest.raises((LinkDown, LinkStopped)) as raised:
        await FeishuLink(channel_for(feishu)).serve(port)
    told = "".join(traceback.format_exception(raised.value))
    assert not [secret for secret in (feishu.app_secret, *feishu.tokens, *feishu.tickets) if secret in told]
    return raised.value


@pytest.mark.parametrize(
    ("headers", "outcome"),
    [
        ({"handshake-status": 403}, LinkStopped),
        ({"handshake-status": 514, "handshake-autherrcode": 1000040350}, LinkStopped),
        ({"handshake-status": 514, "handshake-autherrcode": 1000040344}, LinkDown),
        ({"server": "a proxy"}, LinkDown),
    ],
)
async def test_a_refused_handshake(headers, outcome):
    async with open_feishu() as feishu:
        feishu.refuse_upgrade = headers
        assert type(await failure(feishu)) is outcome


@pytest.mark.parametrize(
    ("call", "code", "status", "outcome"),
    [
        ("endpoint", 1, 200, LinkDown),
        ("endpoint", 1000040343, 200, LinkDown),
        ("endpoint", 9, 503, LinkDown),
        ("endpoint", 1000040344, 200, LinkStopped),
        ("token", 10014, 200, LinkStopped),
        ("token", 99991400, 429, LinkDown),
        ("token", 2200, 500, LinkDown),
    ],
)
async def test_a_refusal_before_the_socket(call, code, status, outcome):
    async with open_feishu() as feishu:
        feishu.fail(code, calls=[call], status=status)
        assert type(await failure(feishu)) is outcome


async def test_a_silent_connection_is_noticed_at_the_pace_that_a_pong_sets(idle_clock):
    async with open_feishu() as feishu:
        answer = feishu._on_frame

        async def answer_once(connection, frame):
            feishu.ping_interval = 0.1
            await answer(connection, frame)
            feishu.go_silent()

        feishu._on_frame = answer_once
        assert "fell silent" in str(await failure(feishu, connected=lambda: None))

import json
from urllib.parse import parse_qs, urlsplit

import pytest

from claw.config.values import InvalidValue
from claw.links.description import BadCredentials, BotUnfit
from claw.links.slack.kind import SLACK
from tests.fakes.slack import APP
from tests.links.slack.rig import channel_of


async def test_the_manifest_grants_all_that_claw_checks_and_a_missing_scope_is_named(slack):
    [manifest] = parse_qs(urlsplit(SLACK.creation_link()).query)["manifest_json"]
    slack.install(json.loads(manifest))
    channel = channel_of(slack)
    assert (await SLACK.verify(channel), await SLACK.check_setup(channel)) == ("@claw", [])
    assert SLACK.pairing_link(channel, "", "CODE").endswith(f"app_redirect?app={APP}")
    slack.scopes -= {"files:read", "users:read"}
    assert await SLACK.verify(channel) == "@claw"
    [warning] = await SLACK.check_setup(channel)
    assert all("files:read, users:read" in text for text in warning)
    assert slack.connects == 0


async def test_wrong_swapped_and_mismatched_tokens_are_told_apart(slack):
    app, bot = SLACK.credentials
    with pytest.raises(InvalidValue, match="xoxb- is the bot token"):
        app.parse(slack.bot_token)
    with pytest.raises(InvalidValue, match="xapp- is the app-level token"):
        bot.parse(slack.app_token)
    for wrong in {"token": "xoxb-1"}, {"app_token": f"xapp-1-{APP}-1-a"}:
        with pytest.raises(BadCredentials):
            await SLACK.verify(channel_of(slack, **wrong))
        assert SLACK.bot_of(channel_of(slack, **wrong)) == SLACK.bot_of(channel_of(slack))
    slack.fail("apps.connections.open", "missing_scope")
    with pytest.raises(BadCredentials, match="connections:write"):
        await SLACK.verify(channel_of(slack))
    slack.app_token, slack.token_app = "xapp-1-A0OTHER001-1-a", "A0OTHER001"
    with pytest.raises(BotUnfit, match="different Slack apps"):
        await SLACK.verify(channel_of(slack))

"""A loopback Slack (the Web API and Socket Mode) with one app in one workspace, for Trio tests.

    async with open_slack() as slack:
        ...  # start a client with slack.url, slack.app_token and slack.bot_token
        await slack.wait_online()
        said = slack.say("hi")
        await slack.until(lambda: said.acked and slack.sent)
        assert not slack.violations and not slack.pinged

`people.py` has all that a person can do, and `state.py` the settings, the faults and the record.

Framing and field names are checked against slack_sdk. Limits and error names follow Slack's documentation and
its users' reports. It was never compared with Slack itself. What those sources leave open is this fake's own
choice, and is marked "Policy".
"""

from tests.fakes.slack.server import Slack, open_slack
from tests.fakes.slack.state import (
    ALICE,
    APP,
    BOB,
    BOT,
    BOT_ID,
    GENERAL,
    GROUP_DM,
    MALLORY,
    PRIVATE,
    TEAM,
    Call,
    Envelope,
    Message,
    direct,
)

__all__ = [
    "ALICE",
    "APP",
    "BOB",
    "BOT",
    "BOT_ID",
    "GENERAL",
    "GROUP_DM",
    "MALLORY",
    "PRIVATE",
    "TEAM",
    "Call",
    "Envelope",
    "Message",
    "Slack",
    "direct",
    "open_slack",
]

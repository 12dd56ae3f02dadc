"""Steps that Slack's tests share."""

from claw.config.channels import Channel
from claw.links.slack.kind import SLACK


def channel_of(slack, **credentials) -> Channel:
    tokens = {"app_token": slack.app_token, "token": slack.bot_token} | credentials
    return SLACK.channel("work", tokens, slack.url)


async def answer(slack, words):
    """Wait for a message of the bot's that has these words."""
    return await slack.until(lambda: next((m for m in slack.sent if m.versions and words in m.text), None))


def tasks(claw):
    """The agent's prompts, without what claw adds to them."""
    return [prompt.partition("\n\n[")[0] for prompt in claw.agent.prompts]

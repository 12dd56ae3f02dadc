"""The check of the accounts under `channels`."""

import trio

from claw.cli.checks.finding import Finding, Subject, failure, ok
from claw.config.channels import Channel
from claw.core.errors import ClawError
from claw.links.kinds import verify


async def check_channels(subject: Subject) -> list[Finding]:
    channels = () if subject.problems else subject.settings.channels
    found: dict[Channel, Finding] = {}

    async def check(channel: Channel) -> None:
        try:
            found[channel] = ok(f"{channel.account}: the server knows the bot as {await verify(channel)}.")
        except ClawError as error:
            found[channel] = failure(f"{channel.account}: {error}")

    async with trio.open_nursery() as nursery:
        for channel in channels:
            nursery.start_soon(check, channel)
    return [found[channel] for channel in channels]

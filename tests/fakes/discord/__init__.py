"""A loopback Discord for Trio tests: the REST API, the gateway and the host of attachments.

    async with open_discord() as discord:
        ...  # start a client with discord.url and discord.token
        await discord.wait_online()
        discord.say("hi")
        await discord.until(discord.texts)
        assert not discord.violations

`people.py` has all that a person can do, `state.py` the settings, faults and records, and `gateway.py` what
can happen to a connection. `markup.py` says how the app shows a text. Every id is a string.

It was written from Discord's documentation and the source of discord.py, and never compared with Discord
itself. What those leave open is this fake's own choice, and is marked "Policy".
"""

from tests.fakes.discord.server import Discord, open_discord
from tests.fakes.discord.state import (
    ALICE,
    BOB,
    BOT,
    BOT_ROLE,
    FORUM,
    GENERAL,
    MALLORY,
    RANDOM,
    SERVER,
    TEAM_ROLE,
    Message,
    Permission,
    Press,
)

__all__ = [
    "ALICE",
    "BOB",
    "BOT",
    "BOT_ROLE",
    "FORUM",
    "GENERAL",
    "MALLORY",
    "RANDOM",
    "SERVER",
    "TEAM_ROLE",
    "Discord",
    "Message",
    "Permission",
    "Press",
    "open_discord",
]

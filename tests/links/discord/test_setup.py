"""The token's format, the invitation link, and what `claw doctor` says about the bot."""

import re

import pytest
from msgspec.structs import replace

from claw.config.values import InvalidValue
from claw.links.description import BadCredentials
from claw.links.discord.kind import DISCORD
from tests.fakes.discord import BOT, Permission


async def test_the_token_is_taken_as_pasted_and_checked_without_a_login(offline, fake):
    [token], channel = DISCORD.credentials, offline.channel
    assert token.parse(f"\u3000Bot {fake.token} ") == fake.token
    with pytest.raises(InvalidValue, match="Reset Token"):
        token.parse(BOT)  # the application's id, which the portal shows first
    assert (await DISCORD.verify(channel)).casefold() == "@claw"
    renewed = replace(channel, token=fake.token + "x")
    with pytest.raises(BadCredentials, match="Reset Token"):
        await DISCORD.verify(renewed)
    assert DISCORD.bot_of(renewed) == DISCORD.bot_of(channel) and not fake.identifies
    assert DISCORD.pairing_link(replace(channel, token="a.b.c"), "", "CODE") is None


async def test_the_invitation_asks_for_enough_and_each_fault_is_named(offline, fake):
    link = DISCORD.pairing_link(offline.channel, "", "CODE")
    asked = int(re.search(rf"client_id={BOT}&scope=bot&permissions=(\d+)$", link)[1])
    for fake.permissions in asked, 1 << 3:  # or an administrator
        assert await DISCORD.check_setup(offline.channel) == []

    fake.permissions = asked & ~int(Permission.ATTACH | Permission.READ_HISTORY)
    fake.content_intent, fake.interactions_url = False, "https://example.org/hook"
    intent, endpoint, permissions = await DISCORD.check_setup(offline.channel)
    assert all("Message Content" in each for each in intent)
    assert all("Interactions Endpoint URL" in each for each in endpoint)
    assert all("Attach Files, Read Message History" in each and link in each for each in permissions)
    fake.in_server = False
    assert "in no server" in (await DISCORD.check_setup(offline.channel))[-1].english

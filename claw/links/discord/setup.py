"""Checks of a bot's token and settings, and its invitation link. None of them uses up a log-in."""

import base64
from contextlib import suppress

from claw.config.channels import Channel
from claw.links.discord import wire
from claw.links.discord.api import Api
from claw.links.session import explaining_errors
from claw.texts import Phrase
from claw.texts import discord as say

_PERMISSIONS = {
    "View Channels": 1 << 10,
    "Send Messages": 1 << 11,
    "Attach Files": 1 << 15,
    "Read Message History": 1 << 16,
    "Create Public Threads": 1 << 35,
    "Send Messages in Threads": 1 << 38,
}
_ADMINISTRATOR = 1 << 3


def invitation_link(channel: Channel, _bot: str = "", _code: str = "") -> str | None:
    """A token begins with the bot's id in Base64, which is also its application's."""
    with suppress(ValueError):
        bot = int(base64.urlsafe_b64decode(channel.token.partition(".")[0] + "=="))
        wanted = sum(_PERMISSIONS.values())
        return f"https://discord.com/oauth2/authorize?client_id={bot}&scope=bot&permissions={wanted}"
    return None


async def verify(channel: Channel) -> str:
    with explaining_errors("Discord", say.BAD_TOKEN.english):
        return "@" + (await Api(channel).call("GET", "/users/@me", wire.User)).username


async def check_setup(channel: Channel) -> list[Phrase]:
    api, link = Api(channel), invitation_link(channel)
    with explaining_errors("Discord", say.BAD_TOKEN.english):
        application = await api.application()
        servers = await api.call("GET", "/users/@me/guilds", list[wire.Server])
    faults = {
        say.NO_CONTENT: not application.flags & wire.READS_CONTENT,
        say.HAS_ENDPOINT: application.interactions_endpoint_url,
        say.NEEDS_CODE_GRANT: application.bot_require_code_grant and not servers,
        say.IN_NO_SERVER: not servers,
    }
    for server in servers:
        has = int(server.permissions)
        names = ", ".join(name for name, bit in _PERMISSIONS.items() if not has & (bit | _ADMINISTRATOR))
        faults[say.LACKS_PERMISSIONS.filled(server=server.name, names=names, link=link)] = names
    return [warning for warning, applies in faults.items() if applies]

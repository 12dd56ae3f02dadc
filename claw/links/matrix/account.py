"""Setting up a bot's account: finding its homeserver, signing in, and checking the token."""

import re
from contextlib import suppress

from msgspec.structs import replace

from claw.config import values
from claw.config.channels import Channel
from claw.links.description import BotUnfit
from claw.links.matrix.api import Api, ApiError
from claw.links.rest import Json, fetch_public, field
from claw.links.session import explaining_errors
from claw.texts import Phrase, matrix

WELL_KNOWN = "https://{host}/.well-known/matrix/client"


async def sign_in(typed: Channel) -> Channel:
    """The channel with its server, and with an access token in place of a password."""
    user = typed.credential("user_id")
    channel = replace(typed, api_url=typed.api_url or await _find_server(user.partition(":")[2]))
    login: Json = {"type": "m.login.password", "identifier": {"type": "m.id.user", "user": user}}
    login |= {"password": typed.token, "initial_device_display_name": "claw"}
    with explaining_errors("the Matrix server", matrix.BAD_TOKEN.english):
        if re.fullmatch("[!-~]{20,}", typed.token):  # it could be a token
            with suppress(ApiError):
                await identify(Api(channel), channel)
                return channel
        try:
            session = await Api(replace(channel, token="")).call("POST", "login", login)
        except ApiError as error:
            raise (BotUnfit(matrix.BAD_PASSWORD) if error.status in (400, 401, 403) else error) from None
    return replace(channel, token=field(session, "access_token", kind=str))


async def _find_server(domain: str) -> str:
    """The homeserver that a domain names, or else the domain itself."""
    found = await fetch_public(WELL_KNOWN.format(host=re.sub(r":\d+$", "", domain)))
    with suppress(values.InvalidValue):
        return values.api_url(field(found, "m.homeserver", "base_url", kind=str))
    return f"https://{domain}"


async def identify(api: Api, channel: Channel) -> str:
    """The bot's id as the server spells it. Raises `BotUnfit` if the token is someone else's."""
    owner = field(await api.get("account/whoami", Json), "user_id", kind=str)
    if owner.lower() != channel.credential("user_id").lower():
        raise BotUnfit(matrix.ANOTHER_USER)
    return owner


async def verify(channel: Channel) -> str:
    with explaining_errors("the Matrix server", matrix.BAD_TOKEN.english):
        return await identify(Api(channel), channel)


async def check_setup(channel: Channel) -> list[Phrase]:
    with explaining_errors("the Matrix server", matrix.BAD_TOKEN.english):
        bot = await identify(Api(channel), channel)
        keys = await Api(channel).call("POST", "keys/query", {"device_keys": {bot: []}})
    return [matrix.HAS_DEVICE_KEYS] if field(keys, "device_keys", bot, kind=dict) else []

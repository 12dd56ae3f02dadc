"""Setting up a bot's account: finding its homeserver, signing in, and checking the token."""

import re
from contextlib import suppress
from http import HTTPStatus

import msgspec
import trio
from msgspec.structs import replace

from claw.config import values
from claw.config.channels import Channel
from claw.links.description import BotUnfit
from claw.links.matrix.api import Api, ApiError, path
from claw.links.matrix.events import Json, field
from claw.links.matrix.kind import user_id
from claw.links.session import download, explaining_errors
from claw.net.errors import NetError
from claw.texts import Phrase

WELL_KNOWN = "https://{host}/.well-known/matrix/client"
DISCOVERY_TIMEOUT = 10.0  # seconds
MAX_WELL_KNOWN_BYTES = 64 * 1024

BAD_TOKEN = Phrase(
    "The Matrix server rejected the bot's token. Sign in again in the web page's Settings, "
    "or with `claw channel add matrix`.",
    "Matrix 服务器不接受这个机器人的令牌。请在“设置”的聊天账号里重新登录。",
)
_BAD_PASSWORD = Phrase(
    "The Matrix server accepts that neither as this bot's password nor as its access token. Check both "
    "entries. A server with single sign-on needs an access token.",
    "Matrix 服务器不接受这个密码或访问令牌，请核对机器人的 ID 和密码。使用单点登录的服务器需要填写访问令牌。",
)
_ANOTHER_USER = Phrase(
    "This token belongs to another Matrix account. Give the id and the token of the bot's own.",
    "这个令牌属于另一个 Matrix 账号。请填写机器人自己的 ID 和令牌。",
)
_HAS_DEVICE_KEYS = Phrase(
    "The bot's account is signed in to an app that encrypts, so Element will encrypt new chats with it. "
    "Sign the bot out of that app, or use the unencrypted room that the bot invites you to.",
    "机器人的账号登录了支持加密的应用，因此 Element 会加密与它的新私聊。"
    "请在那个应用里退出机器人的账号，或使用机器人邀请你加入的未加密房间。",
)


async def sign_in(typed: Channel) -> Channel:
    """The channel with its server, and with an access token in place of a password."""
    channel = replace(typed, api_url=typed.api_url or await _find_server(user_id(typed).partition(":")[2]))
    login = {
        "type": "m.login.password",
        "identifier": {"type": "m.id.user", "user": user_id(typed)},
        "password": typed.token,
        "initial_device_display_name": "claw",
    }
    with explaining_errors("the Matrix server", BAD_TOKEN.english):
        if re.fullmatch("[!-~]{20,}", typed.token):  # it could be a token
            with suppress(ApiError):
                await identify(Api(channel), channel)
                return channel
        try:
            session = await Api(replace(channel, token="")).call("POST", "login", login)
        except ApiError as error:
            if error.status in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
                raise BotUnfit(_BAD_PASSWORD) from None
            raise
    return replace(channel, token=field(session, "access_token", kind=str))


async def _find_server(domain: str) -> str:
    """The homeserver that a domain names, or else the domain itself."""
    address, body = WELL_KNOWN.format(host=re.sub(r":\d+$", "", domain)), b""
    with trio.move_on_after(DISCOVERY_TIMEOUT), suppress(NetError, ValueError, values.InvalidValue):
        async with download(address, {}) as chunks:
            async for chunk in chunks:
                body = (body + chunk)[:MAX_WELL_KNOWN_BYTES]
        return values.api_url(field(msgspec.json.decode(body), "m.homeserver", "base_url", kind=str))
    return f"https://{domain}"


async def identify(api: Api, channel: Channel) -> str:
    """The bot's id as the server spells it. Raises `BotUnfit` if the token is someone else's."""
    owner = field(await api.get(path("account", "whoami"), Json), "user_id", kind=str)
    if owner.casefold() != user_id(channel).casefold():
        raise BotUnfit(_ANOTHER_USER)
    return owner


async def verify(channel: Channel) -> str:
    with explaining_errors("the Matrix server", BAD_TOKEN.english):
        return await identify(Api(channel), channel)


async def check_setup(channel: Channel) -> list[Phrase]:
    bot = await verify(channel)
    with explaining_errors("the Matrix server", BAD_TOKEN.english):
        keys = await Api(channel).call("POST", path("keys", "query"), {"device_keys": {bot: []}})
    return [_HAS_DEVICE_KEYS] if field(keys, "device_keys", bot, kind=dict) else []

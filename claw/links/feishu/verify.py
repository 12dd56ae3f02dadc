"""Checking an app's credentials, and learning who its bot is."""

from msgspec import Struct

from claw.config.channels import Channel
from claw.core.link import LinkDown, LinkStopped
from claw.links.feishu.api import Api
from claw.links.feishu.codes import BAD_CREDENTIALS, ApiError, NoToken
from claw.links.feishu.events import Bot
from claw.net.errors import NetError

_CHECK_CREDENTIALS = (
    "Check appId and appSecret against Credentials & Basic Info in the developer console; "
    "an app made on Lark needs Lark's apiUrl."
)
_ADD_A_BOT = "Add the Bot feature to the app in the developer console, and publish a version."


class _BotInfo(Struct):
    open_id: str = ""
    app_name: str = ""


async def verify(channel: Channel) -> str:
    """The bot's name, or a `ClawError`."""
    return (await identify(Api(channel), channel)).name


async def identify(api: Api, channel: Channel) -> Bot:
    """It takes a token first, because the socket's endpoint reports bad credentials as a passing fault."""
    try:
        info = await api.call("GET", "/bot/v3/info", reply=_BotInfo, under="bot")
    except NetError as error:
        raise LinkDown(f"Feishu could not be reached: {error}. Check the network and apiUrl.") from None
    except ApiError as error:
        if error.code in BAD_CREDENTIALS:
            raise LinkStopped(
                f"Feishu rejected the app's credentials (code {error.code}). {_CHECK_CREDENTIALS}"
            ) from None
        if error.status >= 500 or error.after:
            raise LinkDown(f"{error}. Try again later.") from None
        if not error.code:
            raise LinkDown(f"{error}. Check apiUrl.") from None
        raise LinkDown(
            f"{error}. {_CHECK_CREDENTIALS if isinstance(error, NoToken) else _ADD_A_BOT}"
        ) from None
    if not info.open_id:
        raise LinkDown(f"The app has no bot. {_ADD_A_BOT}")
    return Bot(channel.account, channel.app_id, info.open_id, info.app_name or channel.app_id)

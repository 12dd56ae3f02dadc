"""Checking a bot's token, without disturbing a claw that is polling with it."""

from claw.config.channels import Channel
from claw.core.errors import ClawError
from claw.links.telegram.api import BAD_TOKEN, WEBHOOK, Api, Refused
from claw.links.telegram.wire import User, Webhook
from claw.net.errors import NetError


async def verify(channel: Channel) -> str:
    """The bot's name, as people mention it."""
    api = Api(channel)
    try:
        bot = await api.call("getMe", {}, User)
        webhook = await api.call("getWebhookInfo", {}, Webhook)
    except Refused as refusal:
        raise ClawError(BAD_TOKEN if refusal.is_bad_token else f"{refusal}. Try again later.") from None
    except NetError as error:
        raise ClawError(
            f"Cannot reach Telegram: {error}. Check the network, HTTPS_PROXY and apiUrl."
        ) from None
    if webhook.url:
        raise ClawError(WEBHOOK)
    return f"@{bot.username}"

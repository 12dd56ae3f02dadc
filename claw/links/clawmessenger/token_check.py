"""Trying a token by navigation alone. A second connection or a refresh could kick a running link off."""

from claw.config.settings import ClawMessengerAccount
from claw.core.errors import ClawError
from claw.links.clawmessenger.calls import fetch_app_key
from claw.links.clawmessenger.rongcloud.errors import Barred, TokenRejected
from claw.links.clawmessenger.rongcloud.navi import navigate
from claw.net.errors import NetError


async def token_holder(account: ClawMessengerAccount) -> str:
    """The id that the token signs in as, empty if RongCloud does not say. Raises `ClawError`."""
    app_key = account.app_key or await fetch_app_key(account)
    try:
        return (await navigate(app_key, account.token)).user
    except TokenRejected:
        raise ClawError(
            "RongCloud rejects the token: it has expired, or it or the AppKey is wrong. "
            "Run `claw setup` for a new one, and unset CLAW_TOKEN if it is set."
        ) from None
    except Barred as error:
        raise ClawError(f"{error}. Ask the service's operator.") from None
    except NetError as error:
        raise ClawError(f"{error}. Check the network and any proxy, then try again.") from None

"""Feishu's set-up by a QR code: an OAuth device flow that creates an app, or updates a saved one."""

import base64
import gzip

import httpx
import msgspec
from msgspec import Struct

from claw.config.channels import Channel
from claw.links.description import ScanFailed, Scanned, ScanScreen
from claw.links.feishu.kind import FEISHU, LARK_URL
from claw.links.scanning import Poller, refusal, scan_server, scanned, show_code
from claw.links.session import HttpSession, explaining_errors
from claw.net.errors import NetError
from claw.texts.scanning import DECLINED, EXPIRED, UNUSABLE

FEISHU_ACCOUNTS, LARK_ACCOUNTS = "https://accounts.feishu.cn", "https://accounts.larksuite.com"
SLOW_DOWN = 5.0  # seconds that Feishu's `slow_down` adds to the gap between polls

# What the app needs beyond Feishu's template. `im:message.group_msg` is left for its owner to choose, since
# it sends claw every message of a group.
_ADDONS = {
    "scopes": {
        "tenant": [
            "im:message.p2p_msg:readonly",
            "im:message.group_at_msg:readonly",
            "im:message:send_as_bot",
            "im:message:readonly",
            "im:resource",
            "im:chat:readonly",
        ]
    },
    "events": {"items": {"tenant": ["im.message.receive_v1", "im.message.recalled_v1"]}},
    "callbacks": {"items": ["card.action.trigger"]},
}


class _Scanner(Struct):
    """The person who has scanned."""

    open_id: str = ""
    tenant_brand: str = ""  # "feishu" or "lark"


class _Answer(Struct):
    """The answer to any step of the flow."""

    error: str | None = None
    device_code: str = ""
    verification_uri_complete: str = ""
    interval: float = 5
    expires_in: float = 600
    client_id: str = ""
    client_secret: str = ""
    user_info: _Scanner | None = None


async def scan(channel: Channel, screen: ScanScreen) -> Scanned:
    """Every scan begins at Feishu, which tells if the person is on Lark."""
    with explaining_errors("Feishu", ""):
        return await _Registration(channel).run(screen)


class _Registration:
    """One QR code, from the request for it to the app's credentials."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._session = HttpSession(max_reply_bytes=64 * 1024, timeout=10)
        self._brand = ""  # the scanner's, once it is known

    async def run(self, screen: ScanScreen) -> Scanned:
        await self._ask("init")  # as Feishu's SDK does; a refusal shows in the next answer
        begun = await self._ask(
            "begin", archetype="PersonalAgent", auth_method="client_secret", request_user_info="open_id"
        )
        if not begun.device_code:
            raise refusal(begun.error) if begun.error else ScanFailed(UNUSABLE)
        show_code(screen, self._link(begun.verification_uri_complete))
        poller = Poller(gap=begun.interval, lifetime=begun.expires_in)
        return await poller.until(lambda: self._poll(begun.device_code, poller))

    def _link(self, page: str) -> str:
        packed = base64.urlsafe_b64encode(gzip.compress(msgspec.json.encode(_ADDONS), mtime=0))
        app = {"clientID": self._channel.app_id} if self._channel.app_id else {"name": "claw"}
        query = {"from": "sdk", "tp": "sdk", "source": "claw", **app, "addons": packed.decode().rstrip("=")}
        try:
            return str(httpx.URL(page).copy_merge_params(query))
        except httpx.InvalidURL:
            raise ScanFailed(UNUSABLE) from None

    async def _poll(self, device_code: str, poller: Poller) -> Scanned | None:
        answer = await self._ask("poll", device_code=device_code)
        scanner = answer.user_info or _Scanner()
        moves_to_lark = scanner.tenant_brand == "lark" and self._brand != "lark"
        self._brand = scanner.tenant_brand or self._brand
        if answer.client_id and answer.client_secret:
            credentials = {"app_id": answer.client_id, "app_secret": answer.client_secret}
            api_url = scan_server(
                FEISHU, self._channel, LARK_URL if self._brand == "lark" else FEISHU.default_url
            )
            return scanned(FEISHU, self._channel, credentials, owner=scanner.open_id, api_url=api_url)
        if moves_to_lark:
            return None
        match answer.error:
            case "authorization_pending" | "" | None:
                return None
            case "slow_down":
                poller.gap += SLOW_DOWN
                return None
            case "access_denied":
                raise ScanFailed(DECLINED)
            case "expired_token":
                raise ScanFailed(EXPIRED)
        raise refusal(answer.error)

    async def _ask(self, action: str, **fields: str) -> _Answer:
        """An `error` comes under status 400, even one that only means to wait."""
        server = scan_server(
            FEISHU, self._channel, LARK_ACCOUNTS if self._brand == "lark" else FEISHU_ACCOUNTS
        )
        response = await self._session.post_form(
            f"{server}/oauth/v1/app/registration", {"action": action, **fields}, {}
        )
        if response.status >= 500:
            raise NetError(f"the server answered with status {response.status}")
        return response.json(_Answer)

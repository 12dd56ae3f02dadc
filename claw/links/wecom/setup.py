"""Setting up a WeCom bot: the scan that creates one, and the check of its credentials."""

import sys

from claw.config.channels import Channel
from claw.links import scanning
from claw.links.description import ScanFailed, Scanned, ScanScreen
from claw.links.session import explaining_errors, url_encoded
from claw.links.wecom.connection import Connection
from claw.links.wecom.kind import WECOM
from claw.links.wecom.wire import text_at
from claw.net import http
from claw.net.errors import NetError
from claw.texts.scanning import EXPIRED
from claw.texts.wecom import BAD_CREDENTIALS


async def verify(channel: Channel) -> str:
    """Only a subscription checks the credentials, and that evicts any other client. WeCom tells no name."""
    with explaining_errors("WeCom", BAD_CREDENTIALS.english):
        async with Connection(channel).open(lambda _: None):
            return "WeCom bot"


async def scan(channel: Channel, screen: ScanScreen) -> Scanned:
    server = scanning.scan_server(WECOM, channel, "https://work.weixin.qq.com")

    async def ask(step: str, **query: str) -> object:
        response = await http.request("GET", f"{server}/ai/qc/{step}?{url_encoded(query)}")
        if response.status != 200:
            raise NetError(f"the server answered with status {response.status}")
        return response.json(object)

    async def poll() -> Scanned | None:
        result = await ask("query_result", scode=text_at(code, "data", "scode"))
        if (status := text_at(result, "data", "status")) == "expired":
            raise ScanFailed(EXPIRED)
        bot, secret = (text_at(result, "data", "bot_info", key) for key in ("botid", "secret"))
        credentials = {"app_id": bot, "app_secret": secret}
        return scanning.scanned(WECOM, channel, credentials) if status == "success" else None

    with explaining_errors("WeCom", BAD_CREDENTIALS.english):
        code = await ask("generate", source="claw", plat={"darwin": "1", "linux": "3"}.get(sys.platform, "0"))
        scanning.show_code(screen, text_at(code, "data", "auth_url"))
        return await scanning.Poller(gap=3, lifetime=300).until(poll)

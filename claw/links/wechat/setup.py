"""Setting up a WeChat bot: the scan that binds one, and the check of its token.

A person has one bot, and each scan replaces its token, and often its id. So scanning again always ends
with a token that works and with the owner's id, whatever state the old one was in.
"""

import unicodedata
from contextlib import suppress
from urllib.parse import urlsplit

import trio

from claw.config import values
from claw.config.channels import Channel
from claw.links import scanning
from claw.links.description import BadCredentials, ScanFailed, Scanned, ScanScreen
from claw.links.rest import Json, field
from claw.links.session import explaining_errors
from claw.links.wechat.api import Api, ApiError
from claw.links.wechat.kind import WECHAT
from claw.net.errors import NetError
from claw.texts import Phrase
from claw.texts import wechat as say
from claw.texts.scanning import EXPIRED, UNUSABLE

MAX_CODES = 3  # that are shown, one after another
CODE_LIFETIME = 300.0  # seconds, if WeChat does not end it sooner
STATUS_POLL = 40.0  # seconds after which a poll that is still held counts as no news


async def verify(channel: Channel) -> str:
    """WeChat tells no name."""
    await _probe(channel)
    return "WeChat ClawBot"


async def check_setup(channel: Channel) -> list[Phrase]:
    if (error := await _probe(channel)) and error.is_about_version:
        return [error.explained(channel.account)]
    return []


async def _probe(channel: Channel) -> ApiError | None:
    """Check the token without a poll, which would take a running claw's messages. Raises `ClawError`.

    It asks for the settings of no chat. That may well be refused, but only after the token has passed.
    """
    with explaining_errors("WeChat", say.STALE_TOKEN.english):
        try:
            await Api(channel).call("getconfig", {"ilink_user_id": ""})
        except ApiError as error:
            if error.is_bad_token or error.code in range(300, 600):
                raise
            return error
    return None


async def scan(channel: Channel, screen: ScanScreen) -> Scanned:
    api, codes = Api(channel), 0
    with explaining_errors("WeChat", say.STALE_TOKEN.english):
        while True:
            codes += 1
            try:
                return await _QrCode(api, channel, screen).show()
            except ScanFailed as failure:
                if codes == MAX_CODES or failure.why not in (EXPIRED, say.WRONG_DIGITS):
                    raise
            except ApiError as error:
                raise scanning.refusal(error.code) from None


class _QrCode:
    """One QR code, from when it is shown to its outcome."""

    def __init__(self, api: Api, channel: Channel, screen: ScanScreen) -> None:
        self._api = api
        self._channel = channel
        self._screen = screen
        self._server = api.scan_server
        self._id = ""
        self._digits = ""  # typed, and not yet accepted
        self._is_scanned = False

    async def show(self) -> Scanned:
        code = await self._api.new_qr_code()
        self._id = field(code, "qrcode", kind=str)
        scanning.show_code(self._screen, field(code, "qrcode_img_content", kind=str))
        return await scanning.Poller(gap=1, lifetime=CODE_LIFETIME).until(self._poll)

    async def _poll(self) -> Scanned | None:
        answer = await self._status()
        match field(answer, "status", kind=str):
            case "scaned":  # WeChat's spelling
                self._digits = ""
                if not self._is_scanned:
                    self._screen.note_scanned()
                self._is_scanned = True
            case "need_verifycode":
                typed = await self._screen.ask_for_digits(were_wrong=bool(self._digits))
                self._digits = "".join(unicodedata.normalize("NFKC", typed).split())
            case "scaned_but_redirect" if host := field(answer, "redirect_host", kind=str):
                self._server = f"{urlsplit(self._server).scheme}://{host}"
                if not self._api.trusts(self._server):
                    raise ScanFailed(UNUSABLE)
            case "expired":
                raise ScanFailed(EXPIRED)
            case "verify_code_blocked":
                raise ScanFailed(say.WRONG_DIGITS)
            case "binded_redirect":
                return await self._already_bound()
            case "confirmed":
                return self._bound(answer)
        return None

    async def _status(self) -> Json:
        with trio.move_on_after(STATUS_POLL):
            try:
                return await self._api.qr_code_status(self._server, self._id, self._digits)
            except ApiError as error:  # WeChat's gateway may give up on a poll, and the scan still goes on
                raise NetError(str(error)) from None
        return {}

    async def _already_bound(self) -> Scanned:
        """WeChat gives no token then, so the saved one has to do."""
        if self._channel.token:
            with suppress(BadCredentials):
                await _probe(self._channel)
                return Scanned(self._channel)
        raise ScanFailed(say.ALREADY_BOUND)

    def _bound(self, answer: Json) -> Scanned:
        server = self._api.scan_server
        if self._api.trusts(given := field(answer, "baseurl", kind=str)):
            with suppress(values.InvalidValue):
                server = values.api_url(given)
        token, owner = (field(answer, name, kind=str) for name in ("bot_token", "ilink_user_id"))
        credentials = {"user_id": owner or field(answer, "ilink_bot_id", kind=str), "token": token}
        return scanning.scanned(WECHAT, self._channel, credentials, owner=owner, api_url=server)

"""Binding the bot by a QR code."""

import math
import secrets
from dataclasses import dataclass

import trio

from tests.fakes.wechat.state import ALICE, State, require

TRIES = 3  # Policy: so many wrong sets of digits block a code


@dataclass
class QrCode:
    """A code that a client has asked for, and how far its scan has come."""

    id: str
    url: str  # what the client must draw
    held_tokens: list
    user: str = ""  # who scanned it
    digits: str = ""  # on the phone's screen, and not yet typed correctly
    wrong: int = 0
    redirects: bool = False
    is_confirmed: bool = False
    is_expired: bool = False
    reported: str = "wait"


class Login(State):
    """The phone's side acts on the latest of `qr_codes`, so wait until there is one."""

    def __post_init__(self):
        super().__post_init__()
        self.qr_codes = []

    def scan(self, user=ALICE, *, digits="", redirect=False, confirm=True):
        """Scan the code. The phone may show `digits` to type, and the server may `redirect` the polls."""
        code = self.qr_codes[-1]
        code.user, code.digits, code.redirects, code.is_confirmed = user, digits, redirect, confirm
        self._wake()

    def confirm(self):
        self.qr_codes[-1].is_confirmed = True
        self._wake()

    def expire_qr_code(self):
        self.qr_codes[-1].is_expired = True
        self._wake()

    def _get_bot_qrcode(self, params):
        held = params["local_token_list"]
        require(params["bot_type"] == "3", "bot_type is not 3")
        require(isinstance(held, list) and len(held) <= 10, "local_token_list is not a list of up to 10")
        name = secrets.token_hex(16)
        self.qr_codes.append(code := QrCode(name, f"{self.url}/q/7GiQu1?qrcode={name}&bot_type=3", held))
        return {"qrcode": code.id, "qrcode_img_content": code.url, "ret": 0}

    async def _get_qrcode_status(self, params):
        [code] = [each for each in self.qr_codes if each.id == params["qrcode"]]
        if code.digits and (typed := params.get("verify_code")):
            code.wrong += typed != code.digits
            code.digits = "" if typed == code.digits else code.digits

        def has_news():
            status = self._status_of(code)
            return status not in ("wait", "scaned") or status != code.reported

        with trio.move_on_after(self.poll_seconds - min(5, self.poll_seconds / 2)):
            await self.until(has_news, math.inf)
        code.reported = self._status_of(code)
        answer = {"ret": 0, "status": code.reported}
        if code.reported == "scaned_but_redirect":
            code.redirects = False
            answer["redirect_host"] = self.url.removeprefix("http://")
        elif code.reported == "confirmed":
            answer |= {"bot_token": self.token, "ilink_bot_id": self.bot_id, "ilink_user_id": code.user}
            answer["baseurl"] = self.url
        return answer

    def _status_of(self, code):
        if code.is_expired:
            return "expired"
        if not code.user:
            return "wait"
        if code.redirects:
            return "scaned_but_redirect"
        if code.digits:
            return "need_verifycode" if code.wrong < TRIES else "verify_code_blocked"
        if self.token in code.held_tokens:
            return "binded_redirect"
        return "confirmed" if code.is_confirmed and code.reported in ("scaned", "confirmed") else "scaned"

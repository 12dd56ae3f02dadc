"""The QR code that creates a bot, and gives its credentials to whoever polls for them."""

from dataclasses import dataclass

import trio

from tests.fakes.dingtalk.state import State, require


@dataclass
class Scan:
    """One attempt to create a bot."""

    source: str
    nonce: str
    device_code: str = ""
    link: str = ""  # what the QR code holds; empty until `begin`
    status: str = "WAITING"
    fail_reason: str = ""
    expires_at: float = 0  # Trio time


class Scanning(State):
    """What the person does applies to the newest code."""

    async def wait_for_scan(self):
        """The link of the newest code, once there is one that waits."""
        await self.until(lambda: self.scans and self.scans[-1].link and self.scans[-1].status == "WAITING")
        return self.scans[-1].link

    def confirm_scan(self):
        self.scans[-1].status = "SUCCESS"

    def refuse_scan(self, reason="用户取消授权"):
        self.scans[-1].status, self.scans[-1].fail_reason = "FAIL", reason

    def expire_scan(self):
        self.scans[-1].status = "EXPIRED"

    def _scan_init(self, source):
        require(source, 40035, "no source")
        self.scans.append(scan := Scan(source, self._id("nonce")))
        return {"errcode": 0, "errmsg": "ok", "nonce": scan.nonce}

    def _scan_begin(self, nonce):
        scan = next((each for each in self.scans if each.nonce == nonce and not each.link), None)
        require(scan, 40035, "a nonce that is unknown or used already")
        scan.device_code = self._id("device")
        scan.link = f"{self.url}/openapp/registration?user_code=CODE-{len(self.scans):04}"
        scan.expires_at = trio.current_time() + self.scan_lifetime
        return {
            "errcode": 0,
            "errmsg": "ok",
            "device_code": scan.device_code,
            "verification_uri_complete": scan.link,
            "interval": self.scan_interval,
            "expires_in": self.scan_lifetime,
        }

    def _scan_poll(self, device_code):
        scan = next((each for each in self.scans if each.link and each.device_code == device_code), None)
        require(scan, 40035, "an unknown device code")
        if scan.status == "WAITING" and scan.expires_at <= trio.current_time():
            scan.status = "EXPIRED"
        details = {
            "SUCCESS": {"client_id": self.client_id, "client_secret": self.client_secret},
            "FAIL": {"fail_reason": scan.fail_reason},
        }
        return {"errcode": 0, "errmsg": "ok", "status": scan.status, **details.get(scan.status, {})}

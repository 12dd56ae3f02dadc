"""The QR code that creates an app, and gives its credentials to whoever polls for them."""

import base64
import gzip
import json
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from tests.fakes.feishu.state import State

LARK_PREFIX = "/lark"  # Policy: this path stands for Lark's own host


@dataclass
class Scan:
    """One QR code."""

    device_code: str
    user: str = ""  # who has confirmed it
    brand: str = "feishu"
    error: str = "authorization_pending"
    polls: int = 0


def asked_by(link):
    """The query of a QR code's link, with its `addons` unpacked."""
    query = dict(parse_qsl(urlsplit(link).query))
    packed = query["addons"]
    assert "=" not in packed
    return query | {"addons": json.loads(gzip.decompress(base64.urlsafe_b64decode(packed + "==")))}


class Registration(State):
    """What the person does applies to the newest code."""

    def confirm_scan(self, user="ou_alice", brand="feishu"):
        self.scans[-1].user, self.scans[-1].brand = user, brand

    def fail_scan(self, error):
        """Such as "access_denied" or "expired_token". "slow_down" is said once."""
        self.scans[-1].error = error

    def _register(self, call):
        """A status and an answer. The body is a form."""
        if call.headers["content-type"] != "application/x-www-form-urlencoded":
            raise ValueError("the body must be a form")
        form = dict(parse_qsl(call.body.decode()))
        match form:
            case {"action": "init"}:
                return 200, {"supported_auth_methods": ["client_secret"]}
            case {"action": "begin", "archetype": "PersonalAgent", "auth_method": "client_secret"}:
                if form["request_user_info"] != "open_id":
                    raise ValueError("only the open id can be asked for")
                self.scans.append(scan := Scan(self._id("device")))
                page = f"{self.url}/page/launcher?user_code=CODE-{len(self.scans):04}"
                timing = {"interval": 1, "expires_in": 600}
                return 200, {"device_code": scan.device_code, "verification_uri_complete": page, **timing}
            case {"action": "poll", "device_code": code}:
                [scan] = [each for each in self.scans if each.device_code == code]
                return self._poll(scan, at_lark=call.path.startswith(LARK_PREFIX))
        raise ValueError("no such action")

    def _poll(self, scan, at_lark):
        scan.polls += 1
        if not scan.user:
            error, scan.error = scan.error, scan.error.replace("slow_down", "authorization_pending")
            return 400, {"error": error, "error_description": ""}
        if scan.brand == "lark" and not at_lark:
            return 400, {"error": "authorization_pending", "user_info": {"tenant_brand": "lark"}}
        scanner = {"open_id": scan.user, "tenant_brand": scan.brand}
        return 200, {"client_id": self.app_id, "client_secret": self.app_secret, "user_info": scanner}

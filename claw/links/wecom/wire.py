"""The frames on WeCom's socket, and what their error codes mean."""

from typing import Any

from msgspec import Struct

from claw.core.link import SendLater, SendRefused, SendTooLong
from claw.links.sender import ChatApiError

THROTTLE_WAIT = 60.0  # seconds; WeCom names no wait
BAD_CREDENTIALS, NOT_SUBSCRIBED, TOO_FAST, TOO_LONG = 853000, 846609, 45009, 45002
BAD_REQ_ID, STREAM_EXPIRED = 846605, 846608
NO_PUSH_NOW = 846607  # too many messages, or the chat has never written to the bot
NO_PUSH_HERE = 600039  # some groups take only replies
_PASSING = (-1, 6000, 45033, NOT_SUBSCRIBED)  # busy, a version conflict, and too many calls at once

Json = dict[str, Any]


class Headers(Struct, frozen=True):
    """A frame's headers. An answer has the `req_id` of its request, and a reply that of its message."""

    req_id: str = ""


class Frame(Struct, frozen=True):
    """What WeCom sends: a callback, which has a `cmd`, or the answer to a request."""

    cmd: str = ""
    headers: Headers = Headers()
    errcode: int = 0
    body: Any = None

    def text(self, *keys: str) -> str:
        return text_at(self.body, *keys)


def value_at(value: object, *keys: str) -> object:
    """What lies under these keys in nested JSON objects, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text_at(value: object, *keys: str) -> str:
    return found if isinstance(found := value_at(value, *keys), str) else ""


class ApiError(ChatApiError):
    """An answer with an error code. Its `errmsg` is left out, since that may quote the request."""

    def __init__(self, code: int) -> None:
        super().__init__(f"WeCom answered with error {code}")
        self.code = code

    def for_outbox(self) -> SendLater | SendRefused:
        if self.code in (NO_PUSH_NOW, TOO_FAST):
            return SendLater(self.code, after=THROTTLE_WAIT, is_unsent=True)
        if self.code in _PASSING:
            return SendLater(self.code, is_unsent=True)
        return SendTooLong(self.code) if self.code == TOO_LONG else SendRefused(self.code)

    @property
    def is_bad_token(self) -> bool:
        return self.code == BAD_CREDENTIALS

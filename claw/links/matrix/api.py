"""Calls to a homeserver, and the estimate of its limit on sending."""

import hashlib
import re
import secrets
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager

from claw.config.channels import Channel
from claw.core.errors import ClawError
from claw.delivery.pacing import Allowance
from claw.links.matrix.events import AUTOMATED
from claw.links.rest import Json, RestClient, StatusError, field, path
from claw.links.session import UPLOAD_TIMEOUT, HttpSession, download

TIMEOUT = 30.0  # seconds
MAX_REPLY_BYTES = 32 * 2**20  # a sync of 25 rooms, each full of the largest events
# By default Synapse takes ten events from an account at once, and then one in five seconds. Edits, reactions
# and redactions count too. So those go only while they leave room for answers, and previews leave the most.
BURST, GAP = 10, 5.0
FOR_ANSWERS, FOR_QUESTIONS = 3, 7  # the events that reactions, and that previews, leave unused


class ApiError(StatusError):
    """An error that the homeserver answered with."""

    service = "The Matrix server"

    @property
    def is_bad_token(self) -> bool:
        """Any other 401, such as one for a locked account, can pass."""
        return field(self.body, "errcode", kind=str).endswith(("_TOKEN", "_DEACTIVATED"))

    @property
    def retry_after(self) -> float:
        return field(self.body, "retry_after_ms", kind=int) / 1000 or super().retry_after


class Api(RestClient):
    """One account's client for the client-server API."""

    error = ApiError

    def __init__(self, channel: Channel) -> None:
        self._base = f"{channel.api_url}/_matrix"
        session = HttpSession(max_reply_bytes=MAX_REPLY_BYTES, timeout=TIMEOUT)
        super().__init__(session, f"{self._base}/client/v3", channel.token, Allowance(BURST, GAP))

    async def wait_for_spare(self) -> None:
        await self.allowance.wait(leaving=FOR_ANSWERS)

    async def join(self, room: str, inviter: str) -> None:
        """The inviter's server knows the room, even if ours does not yet."""
        await self.call("POST", path("join", room, query={"via": inviter.partition(":")[2]}), {})

    async def send(self, room: str, content: Json, *, key: str = "") -> str:
        """Send a message, and return its id. Without the empty mentions, a name in it would ping someone."""
        address = path("rooms", room, "send", "m.room.message")
        return await self.put_event(address, content | {"m.mentions": {}, AUTOMATED: True}, key=key)

    async def put_event(self, address: str, content: Json, *, key: str = "") -> str:
        """The server makes one event of all the requests that have the same address and key."""
        transaction = hashlib.sha256(f"{address} {key or secrets.token_hex()}".encode()).hexdigest()
        sent = await self.counted_call("PUT", f"{address}/{transaction}", content)
        return field(sent, "event_id", kind=str)

    async def upload(self, content: bytes, media_type: str) -> str:
        """Return the file's mxc:// address."""
        url, headers = f"{self._base}/media/v3/upload", {**self.headers, "Content-Type": media_type}
        response = await self.session.send("POST", url, headers=headers, body=content, timeout=UPLOAD_TIMEOUT)
        return field(self.read(response, Json), "content_uri", kind=str)

    def download(self, mxc: str) -> AbstractAsyncContextManager[AsyncIterator[bytes]]:
        """A `Download`. A sender wrote the address, so it must not lead the token to another endpoint."""
        if not (found := re.fullmatch(r"mxc://([\w\[][\w.:\[\]-]*)/([\w-]+)", mxc, re.ASCII)):
            raise ClawError("it is encrypted, or its address is not a Matrix one")
        return download(f"{self._base}/client/v1/media/download/{path(*found.groups())}", self.headers)

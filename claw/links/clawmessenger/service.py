"""What the classic and the paired service share: the link's view of them, and calls to their HTTP API.

No error quotes the server's reply, which may hold ids.
"""

from typing import Annotated, Any, Protocol, TypeVar

import httpx
import msgspec
from msgspec import Meta, Struct

from claw.config.settings import ClawMessengerAccount
from claw.core.errors import ClawError
from claw.core.inbound import Inbound
from claw.core.outbound import File
from claw.links.clawmessenger.events import Node
from claw.links.clawmessenger.relay import Relay
from claw.links.clawmessenger.rongcloud.connection import Connection
from claw.links.clawmessenger.rongcloud.records import Incoming, Outgoing
from claw.net import http
from claw.net.errors import NetError

AGENT = "codex"  # the kind of node that claw registers as, whichever agent answers
DEFAULT_NODE_NAME = "Codex"
_CHECK_ADDRESS = "Check the server's address (serverUrl, CLAW_SERVER_URL or `claw setup --server`)."

Identifier = Annotated[str, Meta(pattern=r"^[!-~]+\Z", max_length=4096)]  # an id, a key or a token
_Data = TypeVar("_Data")


class ServiceUnavailable(ClawError):
    """The server gave no usable answer, but may later."""


class ServiceRefused(ClawError):
    """The server refused a call, and would refuse it again."""


class UnknownNode(ServiceRefused):
    """The server no longer knows the node or its credential, so only `claw setup` helps."""


class Service(Protocol):
    """Everything that the link does differently on the two services."""

    @property
    def relay(self) -> Relay | None:
        """The turns that the server has handed out, or None on a service that hands out none."""

    @property
    def shows_activity(self) -> bool:
        """Whether a streamed answer may list the tools at work."""

    @property
    def surely_shows_cards(self) -> bool:
        """Whether every app of the service shows cards, so that a notice cannot go unseen as one."""

    @property
    def warning(self) -> str | None:
        """A problem for `claw status` to report although the link is connected."""

    async def refresh_token(self, account: ClawMessengerAccount) -> ClawMessengerAccount:
        """Return the account with a new token. Raises `ServiceUnavailable` or `ServiceRefused`."""

    async def update_switches(self) -> None:
        """Learn what the owner allows in the app. It is called before each connection."""

    async def poll_server(self) -> None:
        """Make the service's regular calls, if it has any. It runs beside each connection."""

    def read(self, message: Incoming, node: Node, now: int, from_stranger: bool) -> Inbound | None:
        """The event that a message stands for, or None if claw has no use for it."""

    def apply_switches(self, event: Inbound) -> Inbound:
        """Mark the event as `barred` if the app's switches shut it out. Every event passes here."""

    def reply_message(self, reply: dict[str, object]) -> Outgoing:
        """The message that carries a reply to one of the app's screens."""

    async def upload(self, connection: Connection, file: File) -> Outgoing:
        """Upload a file, and return the message that points to it. Raises `SendLater` or `SendRefused`."""


class ServerReply(Struct, frozen=True):
    """The server's reply to one call. Most replies come in an envelope: `{"code": ..., "data": ...}`."""

    purpose: str  # completes "The ClawMessenger server did not ..."
    status: int  # the HTTP status, or the envelope's code if that reports a failure
    enveloped: bool  # an error with no envelope may come from a proxy or a wrong address
    data: Any

    def read(self, kind: type[_Data]) -> _Data:
        """The data as a `kind`. Raises `ServiceUnavailable` or `ServiceRefused`."""
        self.raise_for_status()
        try:
            return msgspec.convert(self.data, kind)
        except msgspec.ValidationError:
            raise ServiceUnavailable(
                f"{_failed(self.purpose)}: its reply cannot be read. {_CHECK_ADDRESS}"
            ) from None

    def raise_for_status(self) -> None:
        status, failed = self.status, _failed(self.purpose)
        if status in (408, 425, 429) or status >= 500:
            raise ServiceUnavailable(f"{failed}: it is busy or failing (status {status}). Try again later.")
        if status in (401, 403):
            raise ServiceRefused(
                f"{failed}: access was denied (status {status}). Ask the service's operator."
            )
        if not 200 <= status < 300:
            raise ServiceRefused(f"{failed}: it answered with status {status}. {_CHECK_ADDRESS}")


class ServerInfo(Struct, frozen=True):
    """Which service a server runs, and its RongCloud AppKey."""

    app_key: str
    is_paired: bool


class _RongCloudConfig(Struct, rename="camel"):
    """The reply of `config/rongcloud`."""

    app_key: Identifier


async def identify_server(account: ClawMessengerAccount) -> ServerInfo:
    """Ask the server for its AppKey. Only the paired service gives that with no envelope."""
    reply = await call(account, "give its AppKey", "config/rongcloud", method="GET")
    return ServerInfo(reply.read(_RongCloudConfig).app_key, is_paired=not reply.enveloped)


async def find_app_key(account: ClawMessengerAccount) -> str:
    """The account's own AppKey, or else the server's."""
    return account.app_key or (await identify_server(account)).app_key


async def call(
    account: ClawMessengerAccount,
    purpose: str,
    route: str,
    body: object = None,
    *,
    method: str = "POST",
    media_type: str = "application/json",
    timeout: float = 10,
    client: httpx.AsyncClient | None = None,
) -> ServerReply:
    """Call the server, with `body` as JSON unless it is bytes. Raises `ServiceUnavailable` on no answer."""
    try:
        response = await http.request(
            method,
            f"{account.server_url.rstrip('/')}/api/{route}",
            headers={"Content-Type": media_type},
            body=body if body is None or isinstance(body, bytes) else msgspec.json.encode(body),
            timeout=timeout,
            client=client,
        )
    except NetError as error:
        raise ServiceUnavailable(
            f"{_failed(purpose)}: {error}. Is the network up? {_CHECK_ADDRESS}"
        ) from None
    try:
        document = msgspec.json.decode(response.body, type=dict[str, Any])
    except (ValueError, RecursionError):
        document = {}
    if type(code := document.get("code")) is not int:
        return ServerReply(purpose, response.status, enveloped=False, data=document)
    status = response.status if code == 200 else code
    return ServerReply(purpose, status, enveloped=True, data=document.get("data"))


def _failed(purpose: str) -> str:
    return f"The ClawMessenger server did not {purpose}"

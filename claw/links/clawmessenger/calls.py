"""One call to the ClawMessenger server, classic or paired. No error quotes its words, which may hold ids."""

from typing import Annotated, Any, TypeVar

import httpx
import msgspec
from msgspec import Meta, Struct

from claw.config.settings import ClawMessengerAccount
from claw.core.errors import ClawError
from claw.net import http
from claw.net.errors import NetError

DEFAULT_NODE_NAME = "Codex"
_CHECK_ADDRESS = "Check the server's address (serverUrl, CLAW_SERVER_URL or `claw setup --server`)."

Word = Annotated[str, Meta(pattern=r"^[!-~]+\Z", max_length=4096)]
_Data = TypeVar("_Data")


class ServiceUnavailable(ClawError):
    """The service gave no usable answer; it may later."""


class ServiceRefused(ClawError):
    """The service said no, and would again."""


class UnknownNode(ServiceRefused):
    pass


class Reply(Struct, frozen=True):
    purpose: str  # ends "The server did not ..."
    status: int  # the envelope's code, if that tells of a failure
    enveloped: bool
    data: Any

    def read(self, kind: type[_Data]) -> _Data:
        """Raises `ServiceUnavailable` or `ServiceRefused`."""
        self.check()
        try:
            return msgspec.convert(self.data, kind)
        except msgspec.ValidationError:
            raise ServiceUnavailable(
                f"{_failed(self.purpose)}: its reply cannot be read. {_CHECK_ADDRESS}"
            ) from None

    def check(self) -> None:
        status, failed = self.status, _failed(self.purpose)
        if status in (408, 425, 429) or status >= 500:
            raise ServiceUnavailable(f"{failed}: it is busy or failing (status {status}). Try again later.")
        if status in (401, 403):
            raise ServiceRefused(
                f"{failed}: access was denied (status {status}). Ask the service's operator."
            )
        if not 200 <= status < 300:
            raise ServiceRefused(f"{failed}: it answered with status {status}. {_CHECK_ADDRESS}")


class Server(Struct, frozen=True):
    app_key: str
    is_paired: bool


class _Config(Struct):
    appKey: Word


async def identify(account: ClawMessengerAccount) -> Server:
    """The paired service is the one that gives its AppKey with no envelope."""
    reply = await call(account, "give its AppKey", "config/rongcloud", method="GET")
    return Server(reply.read(_Config).appKey, is_paired=not reply.enveloped)


async def fetch_app_key(account: ClawMessengerAccount) -> str:
    return (await identify(account)).app_key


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
) -> Reply:
    """`body` goes as JSON, unless it is bytes. Raises `ServiceUnavailable` if no answer comes."""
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
        return Reply(purpose, response.status, enveloped=False, data=document)
    return Reply(purpose, response.status if code == 200 else code, enveloped=True, data=document.get("data"))


def _failed(purpose: str) -> str:
    return f"The ClawMessenger server did not {purpose}"

"""The HTTP side of the classic ClawMessenger service: the AppKey, registration and token refresh."""

import secrets
from typing import Annotated, Any, TypeVar
from urllib.parse import quote

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from claw.config.settings import ClawMessengerAccount
from claw.core.errors import ClawError
from claw.net import http
from claw.net.errors import NetError

CAPABILITIES = (
    "discussion_host",
    "discussion_participant",
    "artifact_markdown",
    "artifact_html",
    "discussion_roundtable",
    "discussion_model_routing",
    "discussion_role_recommendation",
    "discussion_role_auto_assignment",
)
DEFAULT_NODE_NAME = "Codex"
_CHECK_ADDRESS = "Check the server's address (serverUrl, CLAW_SERVER_URL or `claw setup --server`)."

_Word = Annotated[str, Meta(pattern=r"^[!-~]+\Z", max_length=4096)]
_Data = TypeVar("_Data")


class ServiceUnavailable(ClawError):
    """The service gave no usable answer; it may later."""


class ServiceRefused(ClawError):
    """The service said no, and would again."""


class UnknownNode(ServiceRefused):
    pass


class _Reply(Struct):
    code: int | None = None  # absent when the reply has no envelope
    data: Any = None
    appKey: Any = None


class _Config(Struct):
    appKey: _Word


class _Grant(Struct):
    token: _Word
    name: str | None = None


class _Node(_Grant, kw_only=True):
    node_id: _Word


async def enrol(account: ClawMessengerAccount) -> ClawMessengerAccount:
    """Return the account with a fresh token. It keeps its node, unless the server no longer knows it."""
    account = replace(account, app_key=account.app_key or await fetch_app_key(account))
    if account.node_id:
        try:
            return await refresh(account)
        except UnknownNode:
            pass
    return await _register(account)


async def fetch_app_key(account: ClawMessengerAccount) -> str:
    return (await _call(account, "give its AppKey", "config/rongcloud", None, _Config)).appKey


async def refresh(account: ClawMessengerAccount) -> ClawMessengerAccount:
    """Return the account with a new token for its node."""
    name = account.node_name or DEFAULT_NODE_NAME
    route = f"claw/refresh-token/{quote(account.node_id, safe='')}"
    body = {"name": name, "capabilities": CAPABILITIES}
    grant = await _call(account, "refresh the token", route, body, _Grant, names_node=True)
    return replace(account, token=grant.token, node_name=grant.name or name)


async def _register(account: ClawMessengerAccount) -> ClawMessengerAccount:
    name = account.node_name or DEFAULT_NODE_NAME
    body = {
        "name": name,
        # Made up, and locally administered: the machine's own address is none of the service's business.
        "mac_address": (b"\x02" + secrets.token_bytes(5)).hex(":").upper(),
        "node_type": "codex",
        "ai_type": "codex",
        "capabilities": CAPABILITIES,
    }
    node = await _call(account, "register a node", "ai/register", body, _Node)
    return replace(account, token=node.token, node_id=node.node_id, node_name=node.name or name)


async def _call(
    account: ClawMessengerAccount,
    purpose: str,
    route: str,
    body: object,
    kind: type[_Data],
    *,
    names_node: bool = False,
) -> _Data:
    """No error quotes the server's own words: they may hold the node id."""
    failed = f"The ClawMessenger server did not {purpose}"
    try:
        response = await http.request(
            "GET" if body is None else "POST",
            f"{account.server_url.rstrip('/')}/api/{route}",
            headers={"Content-Type": "application/json"},
            body=None if body is None else msgspec.json.encode(body),
        )
    except NetError as error:
        raise ServiceUnavailable(f"{failed}: {error}. Is the network up? {_CHECK_ADDRESS}") from None
    reply = _read_reply(response.body)
    if reply.code is None and reply.appKey:
        raise ServiceRefused(
            "This is a newer ClawMessenger service, which claw does not support yet. "
            "Give `claw setup --server` the address of a classic one."
        )
    if names_node and reply.code == 404:  # only from an envelope: a bare 404 means a wrong address
        raise UnknownNode("The ClawMessenger server does not know this node. Run `claw setup` again.")
    _check(response.status if reply.code in (None, 200) else reply.code or 0, failed)
    try:
        return msgspec.convert(reply.data, kind)
    except msgspec.ValidationError:
        raise ServiceUnavailable(f"{failed}: its reply cannot be read. {_CHECK_ADDRESS}") from None


def _read_reply(body: bytes) -> _Reply:
    try:
        return msgspec.json.decode(body, type=_Reply)
    except (ValueError, RecursionError):
        return _Reply()


def _check(status: int, failed: str) -> None:
    if status in (408, 425, 429) or status >= 500:
        raise ServiceUnavailable(f"{failed}: it is busy or failing (status {status}). Try again later.")
    if status in (401, 403):
        raise ServiceRefused(f"{failed}: access was denied (status {status}). Ask the service's operator.")
    if not 200 <= status < 300:
        raise ServiceRefused(f"{failed}: it answered with status {status}. {_CHECK_ADDRESS}")

"""Setting up and checking a node: all that `claw setup`, `claw doctor` and the web page use of this package.

Call `identify_server`, and then `begin_registration`. If that gives a `BindingRequest`, show the user its
link and code, and `wait_for_approval`. Every function raises `ClawError`, with a text for the user.
"""

import hashlib
import secrets
import socket
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar
from urllib.parse import quote

import trio
from msgspec import Meta, Struct
from msgspec.structs import replace

from claw.config.node import without_identity
from claw.config.settings import ClawMessengerAccount, Credential
from claw.core.errors import ClawError
from claw.links.clawmessenger.classic import enrol_classic
from claw.links.clawmessenger.paired import call_as, fetch_switches, refresh_token
from claw.links.clawmessenger.rongcloud.errors import ClientRefused, TokenRejected
from claw.links.clawmessenger.rongcloud.navigation import navigate
from claw.links.clawmessenger.service import (
    AGENT,
    DEFAULT_NODE_NAME,
    Identifier,
    ServerInfo,
    ServiceRefused,
    ServiceUnavailable,
    UnknownNode,
    call,
    find_app_key,
    identify_server,
)
from claw.net.errors import NetError

__all__ = [
    "AGENT",
    "BindingRequest",
    "ServerInfo",
    "begin_registration",
    "enrol_classic",
    "fetch_switches",
    "identify_server",
    "renew_binding",
    "request_binding",
    "token_holder",
    "wait_for_approval",
]

_USUAL_LIFETIME = 15 * 60  # seconds that the server gives the user to approve
_TRY_AGAIN = "Run `claw setup` again for a new code."
_EXPIRED = f"The code expired before anyone approved this machine. {_TRY_AGAIN}"
_Result = TypeVar("_Result")


class BindingRequest(Struct, frozen=True):
    """An open request to bind this machine. Whoever approves it in a browser becomes the node's owner."""

    account: ClawMessengerAccount  # with the machine's id and credential
    link: str
    code: str  # which the page shows too
    deadline: float  # on Trio's clock
    poll_every: float
    ticket: str

    def __repr__(self) -> str:
        return "BindingRequest(...)"  # its fields are secrets


class _Opened(Struct):
    """The reply that opens a binding request, which the server calls a pairing."""

    ticket: Identifier
    user_code: Annotated[str, Meta(pattern=r"^[ -~]{1,64}\Z")]
    verify_url: Annotated[str, Meta(pattern=r"^https?://[!-~]+\Z", max_length=1024)]
    expires_at: Annotated[datetime, Meta(tz=True)]
    interval_seconds: float = 2


class _Claimed(Struct):
    """The reply to a claim. It has the machine's credential, unless another device claimed first."""

    node_id: Identifier
    device_credential_id: str = ""
    device_secret: str = ""


class _ApprovalStatus(Struct):
    """The reply to a poll for the approval."""

    status: str
    bound_agents: list[Any] | None = None


class _NodeList(Struct):
    """The machine's nodes. They are left unchecked, since all but one belong to other programs."""

    nodes: list[dict[str, Any]] | None = None


class _BoundNode(Struct, rename="camel"):
    """claw's own entry in a `_NodeList`."""

    node_id: Identifier
    rong_cloud_user: Identifier
    token: Identifier
    credential_id: Identifier
    device_secret: Identifier


async def token_holder(account: ClawMessengerAccount) -> str:
    """Check the token, and return the id that it signs in as, or "" if RongCloud does not say.

    It only asks for the servers' addresses: a second connection or a refresh could sign a running claw out.
    """
    app_key = await find_app_key(account)
    try:
        return (await navigate(app_key, account.token)).user
    except TokenRejected:
        raise ClawError(
            "RongCloud rejects the token: it has expired, or it or the AppKey is wrong. "
            "Run `claw setup` for a new one, and unset CLAW_TOKEN if it is set."
        ) from None
    except ClientRefused as error:
        raise ClawError(f"{error}. Ask the service's operator.") from None
    except NetError as error:
        raise ClawError(f"{error}. Check the network and any proxy, then try again.") from None


async def begin_registration(
    saved: ClawMessengerAccount, server: ServerInfo
) -> ClawMessengerAccount | BindingRequest:
    """The account with a new token, or else the request that a person must approve first.

    The saved node is kept if the server knows it. Its owner is the server's, so confirm one that differs.
    """
    if server.is_paired:
        saved = replace(saved, app_key=server.app_key)
        return await renew_binding(saved) or await request_binding(saved)
    if saved.credential or saved.machine_id:
        saved = without_identity(saved)
    return await enrol_classic(replace(saved, app_key=saved.app_key or server.app_key))


async def renew_binding(account: ClawMessengerAccount) -> ClawMessengerAccount | None:
    """The account with a new token and the server's present owner, or None if it must be bound again."""
    if not (account.credential and account.machine_credential):
        return None
    with suppress(UnknownNode):
        found = await _fetch_bound_account(account)
        if found.owner or not account.owner:  # otherwise its owner has removed it in the app
            return await refresh_token(found)
    return None


async def request_binding(account: ClawMessengerAccount) -> BindingRequest:
    """Open a binding request and claim it at once, since the page lets nobody approve before that."""
    machine_id = account.machine_id or str(10**9 + secrets.randbelow(9 * 10**9))
    account = replace(account, machine_id=machine_id, node_name=account.node_name or DEFAULT_NODE_NAME)
    machine = {"hostname": socket.gethostname(), "platform": sys.platform, "agents": [AGENT]}
    reply = await call(
        account, "open a pairing", "claw/pairing/device", {"machine_id": machine_id, **machine}
    )
    if reply.status == 429:
        raise ServiceUnavailable("The server allows three pairings in ten minutes. Wait, then try again.")
    opened = reply.read(_Opened)
    lifetime = (opened.expires_at - datetime.now(UTC)).total_seconds()
    if not 0 < lifetime <= 2 * _USUAL_LIFETIME:  # the server's clock or ours is wrong
        lifetime = _USUAL_LIFETIME
    return BindingRequest(
        deadline=trio.current_time() + lifetime,
        account=replace(account, machine_credential=await _claim(account, opened.ticket)),
        link=opened.verify_url,
        code=opened.user_code,
        poll_every=min(max(opened.interval_seconds, 0.1), 30),
        ticket=opened.ticket,
    )


async def wait_for_approval(request: BindingRequest) -> ClawMessengerAccount:
    """Return the bound account, with the owner that the server names."""
    while not await _retry(request, lambda: _is_approved(request)):
        if trio.current_time() >= request.deadline:
            raise ServiceRefused(_EXPIRED)
        await trio.sleep_until(min(trio.current_time() + request.poll_every, request.deadline))
    return await _retry(request, lambda: _fetch_bound_account(request.account))


async def _retry(request: BindingRequest, step: Callable[[], Awaitable[_Result]]) -> _Result:
    """Repeat a step while the server is unavailable, up to the request's deadline."""
    while trio.current_time() < request.deadline:
        with suppress(ServiceUnavailable):
            return await step()
        await trio.sleep(request.poll_every)
    return await step()


async def _claim(account: ClawMessengerAccount, ticket: str) -> Credential:
    registration = {
        "name": account.node_name,
        "ai_type": AGENT,
        "node_type": "ai",
        "capabilities": [],  # the server works them out
        "mac_address": account.machine_id,
        "pairing_ticket": ticket,
        "agents": [AGENT],
    }
    (await call(account, "register this machine", "ai/register", registration)).raise_for_status()
    key = hashlib.sha256(f"{ticket}\0{account.machine_id}".encode()).hexdigest()
    body = {"client_claim_key": "", "idempotency_key": key}
    reply = await call(account, "accept this machine", f"claw/pairing/{quote(ticket, safe='')}/claim", body)
    if reply.status == 410:
        raise ServiceRefused(_EXPIRED)
    if reply.status == 409 or not (claimed := reply.read(_Claimed)).device_secret:
        raise ServiceRefused(f"Another device took this pairing first. {_TRY_AGAIN}")
    return Credential(claimed.node_id, claimed.device_credential_id, claimed.device_secret)


async def _is_approved(request: BindingRequest) -> bool:
    route = f"claw/pairing/device/{quote(request.ticket, safe='')}"
    reply = await call(request.account, "report on the pairing", route, method="GET")
    if reply.status == 404 and reply.enveloped:
        raise ServiceRefused(_EXPIRED)
    approval = reply.read(_ApprovalStatus)
    if approval.status == "cancelled":
        raise ServiceRefused(f"The pairing was refused in the browser. {_TRY_AGAIN}")
    if approval.status == "expired" and not approval.bound_agents:
        raise ServiceRefused(_EXPIRED)
    return bool(approval.bound_agents)


async def _fetch_bound_account(account: ClawMessengerAccount) -> ClawMessengerAccount:
    reply = await call_as(account, account.machine_credential, "list this machine's nodes", "nodes")
    ours = [entry for entry in reply.read(_NodeList).nodes or () if entry.get("agent") == AGENT]
    if not ours:
        raise UnknownNode(f"The approval did not include {AGENT}. Run `claw setup` again, and tick it.")
    node = replace(reply, data=ours[0]).read(_BoundNode)
    credential = Credential(node.node_id, node.credential_id, node.device_secret)
    account = replace(account, node_id=node.rong_cloud_user, token=node.token, credential=credential)
    return replace(account, owner=(await fetch_switches(account)).owner)

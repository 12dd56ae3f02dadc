"""Binding this machine to a user of the paired service, who approves it in a browser."""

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

from claw.config.settings import ClawMessengerAccount, Credential
from claw.links.clawmessenger import paired
from claw.links.clawmessenger.calls import (
    DEFAULT_NODE_NAME,
    ServiceRefused,
    ServiceUnavailable,
    UnknownNode,
    Word,
    call,
)
from claw.links.clawmessenger.paired import AGENT

_LIFETIME = 15 * 60
_AGAIN = "Run `claw setup` again for a new code."
_EXPIRED = f"The code expired before anyone approved this machine. {_AGAIN}"
_Result = TypeVar("_Result")


class _Session(Struct):
    ticket: Word
    user_code: Annotated[str, Meta(pattern=r"^[ -~]{1,64}\Z")]
    verify_url: Annotated[str, Meta(pattern=r"^https?://[!-~]+\Z", max_length=1024)]
    expires_at: Annotated[datetime, Meta(tz=True)]
    interval_seconds: float = 2


class _Claim(Struct):
    node_id: Word
    device_credential_id: str = ""
    device_secret: str = ""


class _Progress(Struct):
    status: str
    bound_agents: list[Any] | None = None


class _Nodes(Struct):
    nodes: list[dict[str, Any]] | None = None


class _Node(Struct, rename="camel"):
    node_id: Word
    rong_cloud_user: Word
    token: Word
    credential_id: Word
    device_secret: Word


class Invitation(Struct, frozen=True):
    account: ClawMessengerAccount  # with the machine's id and credential
    link: str
    code: str
    deadline: float  # on Trio's clock
    interval: float
    ticket: str

    def __repr__(self) -> str:
        return "Invitation(...)"


async def renew(account: ClawMessengerAccount) -> ClawMessengerAccount | None:
    """The account with a new token and the server's present owner, or None if it must be bound again."""
    if not (account.credential and account.machine_credential):
        return None
    with suppress(UnknownNode):
        found = await _bound(account)
        if found.owner or not account.owner:  # otherwise its owner has let it go
            return await paired.refresh(found)
    return None


async def invite(account: ClawMessengerAccount) -> Invitation:
    """Open a pairing and claim it at once: the page lets nobody approve before that."""
    machine_id = account.machine_id or str(10**9 + secrets.randbelow(9 * 10**9))
    account = replace(account, machine_id=machine_id, node_name=account.node_name or DEFAULT_NODE_NAME)
    machine = {"hostname": socket.gethostname(), "platform": sys.platform, "agents": [AGENT]}
    reply = await call(
        account, "open a pairing", "claw/pairing/device", {"machine_id": machine_id, **machine}
    )
    if reply.status == 429:
        raise ServiceUnavailable("The server allows three pairings in ten minutes. Wait, then try again.")
    session = reply.read(_Session)
    left = (session.expires_at - datetime.now(UTC)).total_seconds()
    return Invitation(
        # Outside these bounds, one of the two clocks is wrong.
        deadline=trio.current_time() + (left if 0 < left <= 2 * _LIFETIME else _LIFETIME),
        account=replace(account, machine_credential=await _claim(account, session.ticket)),
        link=session.verify_url,
        code=session.user_code,
        interval=min(max(session.interval_seconds, 0.1), 30),
        ticket=session.ticket,
    )


async def wait_for_approval(invitation: Invitation) -> ClawMessengerAccount:
    """The bound account, with the owner that the server names. It outlasts a server that comes and goes."""
    while not await _patiently(invitation, _is_approved):
        if trio.current_time() >= invitation.deadline:
            raise ServiceRefused(_EXPIRED)
        await trio.sleep_until(min(trio.current_time() + invitation.interval, invitation.deadline))
    return await _patiently(invitation, lambda invitation: _bound(invitation.account))


async def _patiently(invitation: Invitation, step: Callable[[Invitation], Awaitable[_Result]]) -> _Result:
    while trio.current_time() < invitation.deadline:
        with suppress(ServiceUnavailable):
            return await step(invitation)
        await trio.sleep(invitation.interval)
    return await step(invitation)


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
    (await call(account, "register this machine", "ai/register", registration)).check()
    key = hashlib.sha256(f"{ticket}\0{account.machine_id}".encode()).hexdigest()
    body = {"client_claim_key": "", "idempotency_key": key}
    reply = await call(account, "accept this machine", f"claw/pairing/{quote(ticket, safe='')}/claim", body)
    if reply.status == 410:
        raise ServiceRefused(_EXPIRED)
    if reply.status == 409 or not (claim := reply.read(_Claim)).device_secret:
        raise ServiceRefused(f"Another device took this pairing first. {_AGAIN}")
    return Credential(claim.node_id, claim.device_credential_id, claim.device_secret)


async def _is_approved(invitation: Invitation) -> bool:
    route = f"claw/pairing/device/{quote(invitation.ticket, safe='')}"
    reply = await call(invitation.account, "report on the pairing", route, method="GET")
    if reply.status == 404 and reply.enveloped:
        raise ServiceRefused(_EXPIRED)
    progress = reply.read(_Progress)
    if progress.status == "cancelled":
        raise ServiceRefused(f"The pairing was refused in the browser. {_AGAIN}")
    if progress.status == "expired" and not progress.bound_agents:
        raise ServiceRefused(_EXPIRED)
    return bool(progress.bound_agents)


async def _bound(account: ClawMessengerAccount) -> ClawMessengerAccount:
    reply = await paired.call_as(account, account.machine_credential, "list this machine's nodes", "nodes")
    ours = [entry for entry in reply.read(_Nodes).nodes or () if entry.get("agent") == AGENT]
    if not ours:
        raise UnknownNode(f"The approval did not include {AGENT}. Run `claw setup` again, and tick it.")
    node = replace(reply, data=ours[0]).read(_Node)
    credential = Credential(node.node_id, node.credential_id, node.device_secret)
    account = replace(account, node_id=node.rong_cloud_user, token=node.token, credential=credential)
    return replace(account, owner=(await paired.control(account)).owner)

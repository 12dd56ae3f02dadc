"""The HTTP side of the classic ClawMessenger service: registration and token refresh."""

import secrets
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from claw.config.settings import ClawMessengerAccount
from claw.links.clawmessenger.calls import (
    DEFAULT_NODE_NAME,
    UnknownNode,
    Word,
    call,
    fetch_app_key,
)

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


class _Grant(Struct):
    token: Word
    name: str | None = None


class _Node(_Grant, kw_only=True):
    node_id: Word


async def enrol(account: ClawMessengerAccount) -> ClawMessengerAccount:
    """Return the account with a fresh token. It keeps its node, unless the server no longer knows it."""
    account = replace(account, app_key=account.app_key or await fetch_app_key(account))
    if account.node_id:
        try:
            return await refresh(account)
        except UnknownNode:
            pass
    return await _register(account)


async def refresh(account: ClawMessengerAccount) -> ClawMessengerAccount:
    """Return the account with a new token for its node."""
    name = account.node_name or DEFAULT_NODE_NAME
    route = f"claw/refresh-token/{quote(account.node_id, safe='')}"
    body = {"name": name, "capabilities": CAPABILITIES}
    reply = await call(account, "refresh the token", route, body)
    if reply.status == 404 and reply.enveloped:  # a bare 404 means a wrong address
        raise UnknownNode("The ClawMessenger server does not know this node. Run `claw setup` again.")
    grant = reply.read(_Grant)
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
    node = (await call(account, "register a node", "ai/register", body)).read(_Node)
    return replace(account, token=node.token, node_id=node.node_id, node_name=node.name or name)

"""The classic service: any machine may register as a node, and files go to RongCloud's own storage.

Its server is called only to register and to refresh the token. It has no switches and no heartbeat.
"""

import secrets
from contextlib import suppress
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from claw.config.settings import ClawMessengerAccount
from claw.core.inbound import Inbound
from claw.core.outbound import File
from claw.links.clawmessenger.events import Node, to_event
from claw.links.clawmessenger.rongcloud import sending, uploads
from claw.links.clawmessenger.rongcloud.connection import Connection
from claw.links.clawmessenger.rongcloud.records import Incoming, Outgoing
from claw.links.clawmessenger.service import (
    AGENT,
    DEFAULT_NODE_NAME,
    Identifier,
    UnknownNode,
    call,
    find_app_key,
)

_CAPABILITIES = (
    "discussion_host",
    "discussion_participant",
    "artifact_markdown",
    "artifact_html",
    "discussion_roundtable",
    "discussion_model_routing",
    "discussion_role_recommendation",
    "discussion_role_auto_assignment",
)


class ClassicService:
    """The `Service` of a node on the classic service."""

    relay = None
    shows_activity = False  # its parser refuses a stream's frame that has `activity`
    surely_shows_cards = False  # only some of its apps have them, and nothing says which one a person uses
    warning = None

    async def refresh_token(self, account: ClawMessengerAccount) -> ClawMessengerAccount:
        return await _refresh_token(account)

    async def update_switches(self) -> None:
        pass

    async def poll_server(self) -> None:
        pass

    def read(self, message: Incoming, node: Node, now: int, from_stranger: bool) -> Inbound | None:
        return to_event(message, node, now, from_stranger)

    def apply_switches(self, event: Inbound) -> Inbound:
        return event

    def reply_message(self, reply: dict[str, object]) -> Outgoing:
        return sending.hidden_message("command_result", reply)

    async def upload(self, connection: Connection, file: File) -> Outgoing:
        return await uploads.upload(connection, file)


class _Refreshed(Struct):
    """The reply to a token refresh."""

    token: Identifier
    name: str | None = None


class _Registered(_Refreshed, kw_only=True):
    """The reply to a registration."""

    node_id: Identifier


async def enrol_classic(account: ClawMessengerAccount) -> ClawMessengerAccount:
    """Return the account with a new token. It keeps its node, unless the server no longer knows it."""
    account = replace(account, app_key=await find_app_key(account))
    if account.node_id:
        with suppress(UnknownNode):
            return await _refresh_token(account)
    return await _register(account)


async def _refresh_token(account: ClawMessengerAccount) -> ClawMessengerAccount:
    name = account.node_name or DEFAULT_NODE_NAME
    route = f"claw/refresh-token/{quote(account.node_id, safe='')}"
    reply = await call(account, "refresh the token", route, {"name": name, "capabilities": _CAPABILITIES})
    if reply.status == 404 and reply.enveloped:
        raise UnknownNode("The ClawMessenger server does not know this node. Run `claw setup` again.")
    node = reply.read(_Refreshed)
    return replace(account, token=node.token, node_name=node.name or name)


async def _register(account: ClawMessengerAccount) -> ClawMessengerAccount:
    name = account.node_name or DEFAULT_NODE_NAME
    body = {
        "name": name,
        # A random, locally administered address: the service has no need for the machine's real one.
        "mac_address": (b"\x02" + secrets.token_bytes(5)).hex(":").upper(),
        "node_type": AGENT,
        "ai_type": AGENT,
        "capabilities": _CAPABILITIES,
    }
    node = (await call(account, "register a node", "ai/register", body)).read(_Registered)
    return replace(account, token=node.token, node_id=node.node_id, node_name=node.name or name)

"""The paired service: a node is bound to one owner, who decides with switches in the app who else may use it.

The node polls those switches, sends a heartbeat, and uploads files to the service's own server. In groups it
speaks only when the server hands it a turn (see `relay`). Binding a node is in `setup`.

The calls here raise `ServiceUnavailable` or `ServiceRefused`.
"""

import re
from collections.abc import Awaitable, Callable
from functools import partial
from math import inf
from pathlib import Path
from typing import Annotated, NoReturn, TypeVar
from urllib.parse import quote, urljoin

import httpx
import msgspec
import trio
from msgspec import Meta, Struct
from msgspec.structs import replace

from claw.config.settings import ClawMessengerAccount, Credential
from claw.core.inbound import (
    AppRequest,
    Deletion,
    Forward,
    Frame,
    Inbound,
    Invitation,
    Message,
    Quote,
    Unsupported,
)
from claw.core.link import SendLater, SendRefused
from claw.core.log import Public, log
from claw.core.outbound import File
from claw.links.clawmessenger.bodies import TEXT_CLASSES
from claw.links.clawmessenger.content import COMMAND, FILE_MESSAGE, Content
from claw.links.clawmessenger.events import Node, to_event
from claw.links.clawmessenger.relay import Relay
from claw.links.clawmessenger.rongcloud import sending
from claw.links.clawmessenger.rongcloud.connection import Connection
from claw.links.clawmessenger.rongcloud.records import ConversationType, Incoming, Outgoing
from claw.links.clawmessenger.service import (
    AGENT,
    Identifier,
    ServerReply,
    ServiceRefused,
    ServiceUnavailable,
    UnknownNode,
    call,
)
from claw.net import http

POLL_EVERY = 10.0  # seconds
HEARTBEAT_EVERY = 30.0  # seconds; each one lists the node as online for 90
SWITCHES_MAX_AGE = 60.0  # seconds for which the last known switches hold while the server fails
_UPLOAD_TIMEOUT = 300
_UNAVAILABLE = 503  # the code that the chat is told, if every try at an upload fails

_CATALOG_REQUEST = "discussion_model_catalog_request"  # from the app's model picker, despite its name
_USE_MODEL = re.compile(r"\s*[/／]use-model(?:\s+(?:[^\s/]+/)?(.*))?", re.IGNORECASE | re.DOTALL)
_STOPPED = "The agent is switched off in the ClawMessenger app, and runs nothing. Switch it on there."
_OTHER_OWNER = (
    "The ClawMessenger server now names another owner, whom claw does not obey. "
    "If that is as you meant it, run `claw setup` again; then restart claw."
)

_WithFiles = TypeVar("_WithFiles", Message, Quote, Forward)


class Switches(Struct, frozen=True, kw_only=True, rename="camel"):
    """What the owner has switched on in the app. They narrow claw's own access rules, and never widen them.

    With the defaults, the node serves its owner alone.
    """

    desired_state: str = "running"
    version: int = 0  # of the desired state; it rises with each start or stop in the app
    allow_private: bool = False
    allow_group: bool = False
    allow_chatroom: bool = False
    allow_discussion: bool = False
    owner: str = ""  # whom the server names now, if anyone; claw obeys the one that `claw setup` pinned

    @property
    def stopped(self) -> bool:
        return self.desired_state == "stopped"

    def admit(self, event: Inbound, pinned_owner: str) -> bool:
        if _is_reset(event):
            return True  # or a room that is switched on again would continue a thread that it had cleared
        if isinstance(event, Deletion):
            return True  # it can only take back what its sender got in before
        if isinstance(event, Frame) and event.fields.get("msg_type") != _CATALOG_REQUEST:
            return self.allow_discussion and not self.stopped
        if event.ref.sender == pinned_owner:
            return not self.stopped or isinstance(event, AppRequest | Frame)  # these start no turn
        by_kind = {"private": self.allow_private, "group": self.allow_group, "room": self.allow_chatroom}
        allowed = by_kind[event.chat.kind] or (isinstance(event, Frame) and self.allow_discussion)
        return allowed and not self.stopped


def _is_reset(event: Inbound) -> bool:
    if isinstance(event, Frame):
        return bool(event.relayed_by) and event.fields.get("action") == "reset_session"
    return isinstance(event, AppRequest) and event.action == "reset"


class Observed(Struct, frozen=True):
    """What a running node reports in each poll. Until then, the app shows a start or a stop as pending."""

    agent: str
    state: str  # "starting", "running" or "stopped"
    version: int  # of the desired state that the node has put into effect


class PairedService:
    """The `Service` of a node on the paired service."""

    shows_activity = True
    surely_shows_cards = True

    def __init__(self, account: ClawMessengerAccount) -> None:
        self.relay = Relay(account.coordinator_id)
        self.switches = Switches()
        self.warning: str | None = None
        self._account = account  # its token goes stale, but no call to the server uses that
        allowed_users = (user for user in account.allow_from if user != "*")
        self._owner = account.owner or next(allowed_users, "")  # an older server names no owner
        self._switches_read_at = -inf

    async def refresh_token(self, account: ClawMessengerAccount) -> ClawMessengerAccount:
        return await refresh_token(account)

    async def update_switches(self) -> None:
        await self._exchange_state("starting")

    async def _exchange_state(self, state: str, client: httpx.AsyncClient | None = None) -> None:
        """Report the state that the node is in, and read the switches."""
        observed = Observed(AGENT, "stopped" if self.switches.stopped else state, self.switches.version)
        try:
            self.switches = await fetch_switches(self._account, client, observed)
        except (ServiceUnavailable, ServiceRefused) as error:
            is_stale = trio.current_time() - self._switches_read_at > SWITCHES_MAX_AGE
            if is_stale or isinstance(error, ServiceRefused):
                self.switches = Switches(
                    desired_state=self.switches.desired_state, version=self.switches.version
                )
                self._set_warning(f"Only the owner is served. {error}")
            return
        self._switches_read_at = trio.current_time()
        if self.switches.owner not in ("", self._account.owner):
            self._set_warning(_OTHER_OWNER)
        else:
            self._set_warning(_STOPPED if self.switches.stopped else None)

    async def poll_server(self) -> None:
        # One client for all polls: a TLS handshake for each would be much of an idle claw's work.
        async with http.open_client() as client, trio.open_nursery() as nursery:
            nursery.start_soon(_repeat, partial(self._send_heartbeat, client), HEARTBEAT_EVERY)
            await trio.sleep(POLL_EVERY)
            await _repeat(partial(self._exchange_state, "running", client), POLL_EVERY)

    def read(self, message: Incoming, node: Node, now: int, from_stranger: bool) -> Inbound | None:
        match event := to_event(
            message, node, now, from_stranger, never_control=TEXT_CLASSES | {FILE_MESSAGE}
        ):
            case Invitation():
                return None  # a room is joined when the server hands out a turn in it
            case Message() if message.conversation != ConversationType.PRIVATE:
                # The server picks who speaks, even after `/listen on`, or the node would answer twice.
                # The event still goes on, so that a pairing code in it is spent.
                return replace(event, addressed=False, for_others=True)
            case Unsupported() if message.conversation != ConversationType.PRIVATE:
                return replace(event, addressed=False)
            case Message() if event.chat.kind != "private":
                return None  # a `chatroom_message`, with which the classic service forwards a room's messages
            case Message(text=text, quote=quoted, forwards=forwards):
                return replace(
                    self._with_absolute_urls(event),
                    text=_translate_use_model(text),
                    quote=quoted and self._with_absolute_urls(quoted),
                    forwards=tuple(self._with_absolute_urls(each) for each in forwards),
                )
        return event

    def apply_switches(self, event: Inbound) -> Inbound:
        return event if self.switches.admit(event, self._owner) else replace(event, barred=True)

    def reply_message(self, reply: dict[str, object]) -> Outgoing:
        # The web app reads a status at the top level, and the mini-program reads it in the content.
        if data := Content(reply).child("content").get("data"):
            reply = reply | {"data": data}
        return sending.hidden_message(COMMAND, reply)

    async def upload(self, connection: Connection, file: File) -> Outgoing:
        try:
            url = await upload_file(self._account, file)
        except FileNotFoundError:
            raise SendRefused from None
        except (ServiceUnavailable, ServiceRefused) as error:
            log.warning("upload failed", reason=Public(error))
            raise (SendRefused() if isinstance(error, ServiceRefused) else SendLater(_UNAVAILABLE)) from None
        entry = {"url": url, "name": file.name, "size": file.size, "type": file.media_type}
        content = {"msg_type": FILE_MESSAGE, "protocol_version": 1, "node_id": connection.user, "file": entry}
        return sending.visible_message(FILE_MESSAGE, content)

    def _with_absolute_urls(self, holder: _WithFiles) -> _WithFiles:
        files = (replace(file, url=_absolute_url(self._account, file.url)) for file in holder.attachments)
        return replace(holder, attachments=tuple(files))

    async def _send_heartbeat(self, client: httpx.AsyncClient) -> None:
        try:
            await send_heartbeat(self._account, client)
        except (ServiceUnavailable, ServiceRefused) as error:
            log.debug("heartbeat failed", reason=Public(error))  # the poll of the switches warns of an outage

    def _set_warning(self, warning: str | None) -> None:
        if warning and warning != self.warning:
            log.warning("the paired service needs attention", reason=Public(warning))
        self.warning = warning


async def _repeat(step: Callable[[], Awaitable[None]], seconds: float) -> NoReturn:
    while True:
        await step()
        await trio.sleep(seconds)


def _translate_use_model(text: str) -> str:
    """The app's model picker types `/use-model provider/name`, which is claw's `/model name`."""
    found = _USE_MODEL.fullmatch(text)
    return f"/model {found[1] or ''}".strip() if found else text


def _absolute_url(account: ClawMessengerAccount, url: str) -> str:
    """The server names its files from its own root, as /api/claw/files/<key>."""
    if url.startswith("/api/"):
        return account.server_url.rstrip("/") + url
    is_from_root = url.startswith("/") and not url.startswith("//") and url.isprintable()
    return urljoin(account.server_url, url) if is_from_root else url


class _NodeSwitches(Switches, frozen=True, kw_only=True):
    """One node's entry in a `_Control`."""

    node_id: str = ""


class _Control(Struct, rename="camel"):
    """The reply of `control`. Its `upgrade` is left unread, because the server may not install anything."""

    owner_user_id: Annotated[str, Meta(pattern=r"^[!-~]*\Z", max_length=256)] | None = None
    agents: list[_NodeSwitches] | None = None


class _Refreshed(Struct):
    """The reply to a token refresh."""

    token: Identifier


class _Uploaded(Struct):
    """The reply to an upload."""

    url: str


async def fetch_switches(
    account: ClawMessengerAccount, client: httpx.AsyncClient | None = None, observed: Observed | None = None
) -> Switches:
    """The node's switches and its owner, as the server has them now. Only a running node is `observed`."""
    node_id = _required(account.credential).node_id
    report = {"observed": [observed]} if observed else {}
    reply = await call_as(
        account, account.machine_credential, "give the app's switches", "control", client, **report
    )
    control = reply.read(_Control)
    ours = next((node for node in control.agents or () if node.node_id == node_id), Switches())
    switches = {name: getattr(ours, name) for name in Switches.__struct_fields__}
    return replace(Switches(**switches), owner=control.owner_user_id or "")


async def send_heartbeat(account: ClawMessengerAccount, client: httpx.AsyncClient | None = None) -> None:
    (await call_as(account, account.credential, "take the heartbeat", "heartbeat", client)).raise_for_status()


async def refresh_token(account: ClawMessengerAccount) -> ClawMessengerAccount:
    """Return the account with a new token. The server answers 500 to any failure, so none is final."""
    route = f"claw/refresh-token/{quote(_required(account.credential).node_id, safe='')}"
    return replace(account, token=(await call(account, "refresh the token", route)).read(_Refreshed).token)


async def upload_file(account: ClawMessengerAccount, file: File) -> str:
    """Upload a file, and return its URL, which anyone can open. Raises `OSError` if the file is gone."""
    body, media_type = await trio.to_thread.run_sync(_multipart_body, _required(account.credential), file)
    reply = await call(
        account, "store the file", "claw/node-files", body, media_type=media_type, timeout=_UPLOAD_TIMEOUT
    )
    if reply.status == 413:
        raise ServiceRefused("The file is too large for the ClawMessenger server. Send a smaller one.")
    return _absolute_url(account, _unless_revoked(reply).read(_Uploaded).url)


async def call_as(
    account: ClawMessengerAccount,
    credential: Credential | None,
    purpose: str,
    route: str,
    client: httpx.AsyncClient | None = None,
    **fields: object,
) -> ServerReply:
    """Call a route whose body is a credential, the node's own or the machine's, and any further `fields`."""
    body = msgspec.to_builtins(_required(credential)) | fields
    reply = await call(account, purpose, f"claw/device/{route}", body, client=client)
    return _unless_revoked(reply)


def _multipart_body(credential: Credential, file: File) -> tuple[bytes, str]:
    with Path(file.path).open("rb") as content:
        files = {"file": (file.name, content, file.media_type)}
        request = httpx.Request("POST", "/", data=msgspec.to_builtins(credential), files=files)
        return request.read(), request.headers["Content-Type"]


def _required(credential: Credential | None) -> Credential:
    if credential is None:
        raise UnknownNode("The config file lacks one of this node's credentials. Run `claw setup` again.")
    return credential


def _unless_revoked(reply: ServerReply) -> ServerReply:
    if reply.status == 401 and reply.enveloped:
        raise UnknownNode("The ClawMessenger server no longer accepts this node. Run `claw setup` again.")
    return reply

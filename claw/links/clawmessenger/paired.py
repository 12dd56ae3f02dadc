"""The HTTP calls of a running node on the paired service.

Each raises `ServiceUnavailable`, or `ServiceRefused` (`UnknownNode` if the credential is no longer good).
"""

from pathlib import Path
from typing import Annotated
from urllib.parse import quote, urljoin

import httpx
import msgspec
import trio
from msgspec import Meta, Struct
from msgspec.structs import replace

from claw.config.settings import ClawMessengerAccount, Credential
from claw.core.outbound import File
from claw.links.clawmessenger.calls import Reply, ServiceRefused, UnknownNode, Word, call

AGENT = "codex"  # what the node is to the service, whichever agent answers
_UPLOAD_TIMEOUT = 300


class Control(Struct, frozen=True, rename="camel"):
    """The app's switches. One that the server does not name is off."""

    owner: str = ""  # as the server says now, which need not be the pinned one; empty if it does not say
    desired_state: str = "running"
    allow_private: bool = False
    allow_group: bool = False
    allow_discussion: bool = False
    allow_chatroom: bool = False

    @property
    def stopped(self) -> bool:
        return self.desired_state == "stopped"


class _Agent(Control, frozen=True):
    node_id: str = ""


class _Controls(Struct, rename="camel"):  # `upgrade` is left unread on purpose
    owner_user_id: Annotated[str, Meta(pattern=r"^[!-~]*\Z", max_length=256)] | None = None
    agents: list[_Agent] | None = None


class _Grant(Struct):
    token: Word


class _Stored(Struct):
    url: str


async def control(account: ClawMessengerAccount, client: httpx.AsyncClient | None = None) -> Control:
    node = _proof(account.credential).node_id
    reply = await call_as(account, account.machine_credential, "give the app's switches", "control", client)
    found = reply.read(_Controls)
    ours = next((agent for agent in found.agents or () if agent.node_id == node), _Agent())
    switches = {name: getattr(ours, name) for name in Control.__struct_fields__}
    return replace(Control(**switches), owner=found.owner_user_id or "")


async def heartbeat(account: ClawMessengerAccount, client: httpx.AsyncClient | None = None) -> None:
    """The app lists the node as online for the next 90 s."""
    (await call_as(account, account.credential, "take the heartbeat", "heartbeat", client)).check()


async def refresh(account: ClawMessengerAccount) -> ClawMessengerAccount:
    """Return the account with a new token. The server answers 500 to any failure, so none is final."""
    route = f"claw/refresh-token/{quote(_proof(account.credential).node_id, safe='')}"
    return replace(account, token=(await call(account, "refresh the token", route)).read(_Grant).token)


async def upload(account: ClawMessengerAccount, file: File) -> str:
    """Store a file, and return its whole URL, which anyone can open. Raises `OSError` if the file is gone."""
    body, media_type = await trio.to_thread.run_sync(_form, _proof(account.credential), file)
    reply = await call(
        account, "store the file", "claw/node-files", body, media_type=media_type, timeout=_UPLOAD_TIMEOUT
    )
    if reply.status == 413:
        raise ServiceRefused("The file is too large for the ClawMessenger server. Send a smaller one.")
    return resolve(account, _accepted(reply).read(_Stored).url)


def resolve(account: ClawMessengerAccount, url: str) -> str:
    """The server names its files from its own root, as /api/claw/files/<key>."""
    if url.startswith("/api/"):
        return account.server_url.rstrip("/") + url
    is_from_root = url.startswith("/") and not url.startswith("//") and url.isprintable()
    return urljoin(account.server_url, url) if is_from_root else url


async def call_as(
    account: ClawMessengerAccount,
    credential: Credential | None,
    purpose: str,
    route: str,
    client: httpx.AsyncClient | None = None,
) -> Reply:
    return _accepted(await call(account, purpose, f"claw/device/{route}", _proof(credential), client=client))


def _form(credential: Credential, file: File) -> tuple[bytes, str]:
    with Path(file.path).open("rb") as content:
        files = {"file": (file.name, content, file.media_type)}
        request = httpx.Request("POST", "/", data=msgspec.to_builtins(credential), files=files)
        return request.read(), request.headers["Content-Type"]


def _proof(credential: Credential | None) -> Credential:
    if credential is None:
        raise UnknownNode("The config file lacks one of this node's credentials. Run `claw setup` again.")
    return credential


def _accepted(reply: Reply) -> Reply:
    if reply.status == 401 and reply.enveloped:  # a bare one may be a proxy's
        raise UnknownNode("The ClawMessenger server no longer accepts this node. Run `claw setup` again.")
    return reply

"""What every route works with."""

import hmac
from collections.abc import Callable, Mapping
from typing import TypeVar

import msgspec
import trio
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection, Request
from starlette.responses import Response

from claw.chat.chat import Services
from claw.chat.whereabouts import locate
from claw.core.keys import ChatKey
from claw.web.intake import Intake
from claw.web.shelf import Shelf
from claw.web.transcript import Transcript

MAX_BODY = 4 * 1024 * 1024
MAX_CHECKS = 16  # at once; each may start a program
_T = TypeVar("_T")

Health = Callable[[], Mapping[str, object]]


class Refusal(HTTPException):
    """`facts` go beside `detail` in the answer, so that a page can point at the field at fault."""

    def __init__(self, status: int, cause: object, **facts: object) -> None:
        super().__init__(status, str(cause))
        self.facts = facts


class Site:
    def __init__(self, services: Services, health: Health, environ: Mapping[str, str]) -> None:
        self.settings = settings = services.settings
        self.store = store = services.store
        self.profiles = services.profiles
        self.routings = services.routings
        self.main_agent = services.runner.agents.main
        self.environ = environ
        self.checks = trio.CapacityLimiter(MAX_CHECKS)
        self.health = health
        self.transcript = Transcript(store, self._project_of)
        self.shelf = Shelf(settings.paths.attachments / "web", store.web_chats)
        self.intake = Intake(store.web_chats)

    def _project_of(self, chat: ChatKey) -> str | None:
        if not self.settings.projects and not self.store.chats.place(chat):
            return ""
        project = locate(chat, self.settings, self.store.chats)
        return project.label if project else None

    def admits(self, connection: HTTPConnection) -> bool:
        secret, token = bearer(connection), self.settings.web.token
        if token and hmac.compare_digest(secret.encode(), token.encode()):
            return True
        return self.store.sign_ins.knows(secret)


def site_of(connection: HTTPConnection) -> Site:
    site: Site = connection.app
    return site


def bearer(connection: HTTPConnection) -> str:
    """A browser cannot give a WebSocket a header, so there the secret comes as a subprotocol."""
    for protocol in connection.scope.get("subprotocols") or ():
        if protocol.startswith("bearer."):
            return str(protocol.removeprefix("bearer."))
    scheme, _, secret = connection.headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


async def read_json(request: Request, shape: type[_T], limit: int = MAX_BODY) -> _T:
    body = bytearray()
    async for chunk in request.stream():
        if len(body) <= limit:  # the rest is read and dropped, or the sender might never see the refusal
            body += chunk
    if len(body) > limit:
        raise HTTPException(413, f"The request is over {limit // 1024} KiB. Send less at a time.")
    try:
        return msgspec.json.decode(body, type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise HTTPException(400, f"The request is not the JSON that this route takes: {error}") from error


def json_response(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")

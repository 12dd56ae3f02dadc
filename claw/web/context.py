"""What every route works with: the web chat's parts, and helpers for requests and answers."""

import hmac
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar

import msgspec
import trio
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection, Request
from starlette.responses import Response

from claw.chat.choices import current_project
from claw.chat.services import Services
from claw.config.profiles import ProfileFile
from claw.config.routing import Routings
from claw.config.settings import Settings
from claw.core.inbound import Message
from claw.core.keys import ChatKey
from claw.delivery.offload import resting_after
from claw.store.web_chats import ChatSummary
from claw.texts import Language, Phrase
from claw.texts.web import WebTexts
from claw.web.deliveries import Deliveries
from claw.web.files import WebFiles
from claw.web.forwarder import Forwarder
from claw.web.highlighter import Highlighter
from claw.web.setup.state import SetupState
from claw.web.shown_patches import ShownPatches
from claw.web.transcript import Transcript

MAX_BODY = 4 * 2**20  # bytes of JSON
MAX_CHECKS = 16  # of profiles, at once; each may start a program
MAX_WAITING_SCRIPTS = 64  # requests that wait for an answer, at once
_T = TypeVar("_T")


class WebContext:
    """The web chat's state, and the parts of claw that its routes use.

    `route` is the router's, for a webhook's task or the overview's Stop, in any account.
    `health` gives the answer to `/api/health`. `environ` is the agents' environment, for checking a profile.
    """

    def __init__(
        self,
        *,
        services: Services,
        route: Callable[[Message], Awaitable[None]],
        health: Callable[[], Mapping[str, object]],
        environ: Mapping[str, str],
        setup: SetupState | None = None,
    ) -> None:
        self.services = services
        self.store = store = services.store
        self.route = route
        self.health = health
        self._environ = environ
        self.highlighter = Highlighter()
        self.transcript = Transcript(store, self._project_label, self.highlighter)
        self.files = WebFiles(services.settings.paths, store)
        self.forwarder = Forwarder(store, self.transcript)
        self.shown_patches = ShownPatches()
        self.setup = setup or SetupState()
        self.profile_checks = trio.CapacityLimiter(MAX_CHECKS)
        self.saving_settings = trio.Lock()  # profiles and routings are checked against each other
        self.deliveries = Deliveries(services, route)
        self.waiting_scripts = trio.CapacityLimiter(MAX_WAITING_SCRIPTS)

    # The config file may change at any time, so none of these is kept.

    @property
    def settings(self) -> Settings:
        return self.services.settings

    @property
    def profiles(self) -> ProfileFile:
        return self.services.profiles

    @property
    def routings(self) -> Routings:
        return self.services.routings

    @property
    def main_agent(self) -> str:
        return self.services.pool.agents.main

    @property
    def environ(self) -> Mapping[str, str]:
        keys = self.settings.key_variables
        return {name: value for name, value in self._environ.items() if name not in keys}

    def is_signed_in(self, connection: HTTPConnection) -> bool:
        secret, token = bearer(connection), self.settings.web.token
        if token and hmac.compare_digest(secret.encode(), token.encode()):
            return True
        return self.store.sign_ins.knows(secret)

    def _project_label(self, chat: ChatKey) -> str | None:
        """Empty if claw has no named projects, and None if the chat's was removed from the config."""
        if not self.settings.projects and not self.store.chats.place(chat):
            return ""
        project = current_project(chat, self.settings, self.store.chats)
        return project.label if project else None


class DetailedError(HTTPException):
    """An HTTP error with more `fields` beside `detail`, so that a page can point at what is wrong."""

    def __init__(self, status: int, cause: object, **fields: object) -> None:
        super().__init__(status, str(cause))
        self.fields = fields


def context_of(connection: HTTPConnection) -> WebContext:
    context: WebContext = connection.app
    return context


def chat_of(request: Request) -> ChatSummary:
    """The chat that the request's path names."""
    if chat := context_of(request).store.web_chats.chat(request.path_params["chat"]):
        return chat
    raise refusal(request, 404, WebTexts.NO_SUCH_CHAT)


def bearer(connection: HTTPConnection) -> str:
    """The request's secret. A browser cannot give a WebSocket a header, so there it is a subprotocol."""
    for protocol in connection.scope.get("subprotocols") or ():
        if protocol.startswith("bearer."):
            return str(protocol.removeprefix("bearer."))
    scheme, _, secret = connection.headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def language_of(connection: HTTPConnection) -> Language:
    """The language that the page is shown in. A script names none, and gets English."""
    return "zh" if connection.headers.get("claw-language") == "zh" else "en"


def refusal(connection: HTTPConnection, status: int, phrase: Phrase, **values: object) -> HTTPException:
    """An error that a user of the page can meet, in the page's language."""
    return HTTPException(status, phrase.text(language_of(connection), **values))


async def read_json(request: Request, shape: type[_T], limit: int = MAX_BODY) -> _T:
    body = bytearray()
    async for chunk in request.stream():
        if len(body) <= limit:  # the rest is read and dropped, or the sender might never see the refusal
            body += chunk
    if len(body) > limit:
        raise refusal(request, 413, WebTexts.BODY_TOO_LARGE, limit=limit // 1024)
    try:
        async with resting_after():
            return msgspec.json.decode(body, type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise HTTPException(400, f"The request is not the JSON that this route takes: {error}") from error


def json_response(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")

"""What every request passes before a route sees it. Only the page's files and signing in are public.

A webhook has a secret of its own, which its route checks.
"""

import re
from collections.abc import Mapping

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from claw.core.errors import ClawError
from claw.core.log import log
from claw.store.database import StoreError
from claw.texts.web import WebTexts
from claw.triggers import webhooks
from claw.web.context import DetailedError, WebContext, json_response, language_of
from claw.web.hosts import why_no_hooks, why_no_page

_PUBLIC = re.compile(r"/|/worker\.js|/static/.*|/api/sign-in")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' blob:; "
    "manifest-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


class Guard:
    """The ASGI app around the routes: it checks each request, and turns each error into a JSON answer.

    A WebSocket is checked before it is accepted, so nothing that a stranger sends on one is decoded or kept.
    """

    def __init__(self, context: WebContext, routes: ASGIApp) -> None:
        self._context = context
        self._routes = routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["app"] = self._context
        begun = False
        fields: dict[str, object] = {}
        headers: Mapping[str, str] | None = None

        async def send_with_headers(message: Message) -> None:
            nonlocal begun
            begun = True
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        try:
            self._check(HTTPConnection(scope))
            return await self._routes(scope, receive, send_with_headers)
        except ClientDisconnect:
            return None
        except DetailedError as refusal:
            status, detail, fields = refusal.status_code, refusal.detail, refusal.fields
        except HTTPException as refusal:
            status, detail, headers = refusal.status_code, refusal.detail, refusal.headers
        except StoreError as error:
            status, detail = 503, str(error)
        except ClawError as error:
            status, detail = 500, str(error)
        except Exception:
            log.exception("web request failed")
            status, detail = 500, WebTexts.BUG.text(language_of(HTTPConnection(scope)))
        if not begun:
            response = json_response({"detail": detail, **fields}, status)
            response.headers.update(headers or {})
            await response(scope, receive, send_with_headers)
        return None

    def _check(self, connection: HTTPConnection) -> None:
        is_http, path = connection.scope["type"] == "http", connection.scope["path"]
        is_hook = is_http and path.startswith(webhooks.PATH)
        why_not = why_no_hooks if is_hook else why_no_page
        if refusal := why_not(connection.headers, self._context.settings.web):
            raise HTTPException(403, refusal)
        public = is_hook or (is_http and _PUBLIC.fullmatch(path))
        if not public and not self._context.is_signed_in(connection):
            raise HTTPException(401, "Not signed in. Run `claw web` for a link.")

"""Opening the page: its own files, which hold nothing secret, and signing in and out."""

from pathlib import Path

from msgspec import Struct
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from claw.web.context import bearer, context_of, json_response, read_json

_files = StaticFiles(directory=Path(__file__).parents[1] / "static", check_dir=False)


class _SignIn(Struct):
    """The body that trades the code of a sign-in link for a secret."""

    code: str


async def _index(request: Request) -> Response:
    return await _files.get_response("index.html", request.scope)


async def _worker(request: Request) -> Response:
    """A service worker serves only the pages below its own address."""
    return await _files.get_response("worker.js", request.scope)


async def _sign_in(request: Request) -> Response:
    body = await read_json(request, _SignIn, limit=1024)
    if (secret := context_of(request).store.sign_ins.trade(body.code.strip())) is None:
        raise HTTPException(401, "That link is wrong, used or expired. Run `claw web` for a fresh one.")
    return json_response({"secret": secret})


async def _sign_out(request: Request) -> Response:
    context_of(request).store.sign_ins.revoke(bearer(request))
    return json_response({})


ROUTES: list[BaseRoute] = [
    Route("/", _index),
    Route("/worker.js", _worker),
    Mount("/static", _files),
    Route("/api/sign-in", _sign_in, methods=["POST"]),
    Route("/api/sign-out", _sign_out, methods=["POST"]),
]

"""Trading a link's code for a secret, and giving the secret up."""

from msgspec import Struct
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from claw.web.site import bearer, json_response, read_json, site_of


class _SignIn(Struct):
    code: str


async def _sign_in(request: Request) -> Response:
    body = await read_json(request, _SignIn, limit=1024)
    if (secret := site_of(request).store.sign_ins.trade(body.code.strip())) is None:
        raise HTTPException(401, "That link is wrong, used or expired. Run `claw web` for a fresh one.")
    return json_response({"secret": secret})


async def _sign_out(request: Request) -> Response:
    site_of(request).store.sign_ins.revoke(bearer(request))
    return json_response({})


ROUTES: list[BaseRoute] = [
    Route("/api/sign-in", _sign_in, methods=["POST"]),
    Route("/api/sign-out", _sign_out, methods=["POST"]),
]

"""The page's own files, which hold nothing secret."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

_files = StaticFiles(directory=Path(__file__).parents[1] / "static", check_dir=False)


async def _index(request: Request) -> Response:
    return await _files.get_response("index.html", request.scope)


ROUTES: list[BaseRoute] = [Route("/", _index), Mount("/static", _files)]

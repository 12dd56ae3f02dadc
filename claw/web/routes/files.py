"""Uploading a file, and getting one back. Which files a prompt may have is the fetcher's to say."""

import re
from collections.abc import AsyncGenerator
from contextlib import aclosing

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import BaseRoute, Route

from claw.core.files import MAX_FILE_BYTES
from claw.web.routes.chats import MAX_NAME, named_chat
from claw.web.shelf import ID_PATTERN
from claw.web.site import json_response, site_of


async def _limited_body(request: Request) -> AsyncGenerator[bytes]:
    size = 0
    async for chunk in request.stream():
        size += len(chunk)
        if size <= MAX_FILE_BYTES:  # the rest is read and dropped, or the sender might never see the refusal
            yield chunk
    if size > MAX_FILE_BYTES:
        raise HTTPException(413, f"The file is over {MAX_FILE_BYTES // 2**20} MiB. Send a smaller one.")


async def _upload(request: Request) -> Response:
    shelf, chat, name = site_of(request).shelf, named_chat(request), request.query_params.get("name", "")
    if len(name) > MAX_NAME:
        raise HTTPException(400, f"The file's name is over {MAX_NAME} characters. Rename it.")
    try:
        async with aclosing(_limited_body(request)) as body:
            return json_response(await shelf.put(chat.id, name, body))
    except OSError as error:
        named_chat(request)  # deleting the chat takes the file from under the upload
        raise HTTPException(507, f"claw could not save the file: {error.strerror}.") from error


async def _download(request: Request) -> Response:
    """Always as opaque bytes, so that no browser can take a file for a page."""
    file_id = request.path_params["file"]
    path = site_of(request).shelf.path(named_chat(request).id, file_id)
    if not (re.match(ID_PATTERN, file_id) and path.is_file()):
        raise HTTPException(410, "The file has expired.")
    return FileResponse(path, media_type="application/octet-stream", filename=file_id)


ROUTES: list[BaseRoute] = [
    Route("/api/chats/{chat}/files", _upload, methods=["POST"]),
    Route("/api/chats/{chat}/files/{file}", _download),
]

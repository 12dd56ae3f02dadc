"""Puts a file in RongCloud's object storage, and words the message that points to it."""

import base64
import secrets
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, BinaryIO, TypeVar

import trio
from pure_protobuf.annotations import Field
from pure_protobuf.message import BaseMessage

from claw.core.files import PICTURE_TYPES
from claw.core.link import SendLater, SendRefused
from claw.core.log import Public, log
from claw.core.outbound import File
from claw.links.clawmessenger.rongcloud import records, sending
from claw.links.clawmessenger.rongcloud.connection import Connection
from claw.links.clawmessenger.rongcloud.stores import Grant, Upload, uploads
from claw.net.errors import NetError
from claw.net.http import open_client

MAX_THUMBNAIL_BYTES = 60_000  # 80 KB in base64
_IMAGE, _FILE = 1, 4
_NO_ANSWER = 504  # stands in for the status of a store that gave none
_FINAL = frozenset({400, 413, 415})
_CHUNK = 64 * 1024

_Answer = TypeVar("_Answer", bound=BaseMessage)


@dataclass
class _GrantAsk(BaseMessage):
    kind: Annotated[int, Field(1)]
    key: Annotated[str, Field(2)]
    kibibytes: Annotated[int, Field(7)]


@dataclass
class _UrlAsk(BaseMessage):
    kind: Annotated[int, Field(1)]
    key: Annotated[str, Field(2)]
    name: Annotated[str, Field(3)]


@dataclass
class _Url(BaseMessage):
    url: Annotated[str, Field(1)] = ""


async def upload(connection: Connection, file: File) -> records.Outgoing:
    """Raises `SendLater` or `SendRefused`, or what a query raises."""
    try:
        with Path(file.path).open("rb") as source:  # noqa: ASYNC230
            if file.media_type in PICTURE_TYPES:
                # claw decodes no image, so only a small one has a thumbnail: itself.
                thumbnail = base64.b64encode(source.read() if file.size <= MAX_THUMBNAIL_BYTES else b"")
                url = await _store(connection, _IMAGE, file, source)
                return sending.shown("RC:ImgMsg", {"content": thumbnail.decode(), "imageUri": url})
            url = await _store(connection, _FILE, file, source)
    except FileNotFoundError:
        raise SendRefused from None
    content = {"name": file.name, "size": file.size, "type": _extension(file), "fileUrl": url}
    return sending.shown("RC:FileMsg", content)


def _extension(file: File) -> str:
    extension = Path(file.name).suffix[1:17].lower()
    return extension if extension.isascii() and extension.isalnum() else "bin"


async def _store(connection: Connection, kind: int, file: File, source: BinaryIO) -> str:
    moment = f"{time.strftime('%Y-%m-%d')}_{secrets.randbelow(1000)}_{connection.now()}"
    key = f"{kind}__RC-{moment}{secrets.token_hex(16)}.{_extension(file)}"
    grant = await _ask(connection, "qnTkn", _GrantAsk(kind, key, -(-file.size // 1024)), Grant)
    statuses = []
    for way in uploads(grant, connection.routes, key, file.media_type):
        status = _NO_ANSWER
        with trio.move_on_after(connection.timing.upload):
            status = await _transfer(way, key, file, source)
        if status in (200, 204):
            if url := (await _ask(connection, way.url_topic, _UrlAsk(kind, key, file.name), _Url)).url:
                return url
            status = _NO_ANSWER
        log.warning("upload failed", kind=way.url_topic, code=status)
        statuses.append(status)
    if not statuses:
        log.warning("upload impossible: RongCloud names no store that is reached over HTTPS")
    if passing := [status for status in statuses if status not in _FINAL]:
        raise SendLater(passing[0])
    raise SendRefused(statuses[0] if statuses else 0)


async def _ask(connection: Connection, topic: str, ask: BaseMessage, kind: type[_Answer]) -> _Answer:
    answer = await connection.query(topic, connection.user, ask)
    connection.acknowledge(answer)
    return records.decode(kind, answer.body)


async def _transfer(way: Upload, key: str, file: File, source: BinaryIO) -> int:
    source.seek(0)
    try:
        async with open_client() as client:
            if way.form is None:
                headers = {**way.headers, "Content-Length": str(file.size), "Content-Type": file.media_type}
                request = client.stream("PUT", way.url, headers=headers, content=_chunks(source))
            else:
                files = {"file": (key, source, file.media_type)}
                request = client.stream("POST", way.url, data=way.form, files=files)
            async with request as response:
                return response.status_code
    except NetError as error:
        log.warning("store not reached", reason=Public(error))
        return _NO_ANSWER


async def _chunks(source: BinaryIO) -> AsyncIterator[bytes]:
    while chunk := source.read(_CHUNK):
        yield chunk

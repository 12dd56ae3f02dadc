"""Files to and from WeCom. Those that come are encrypted, and their addresses last five minutes."""

import base64
import io
import math
import zipfile
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import partial
from http import HTTPStatus
from typing import IO, TypeVar
from urllib.parse import unquote

import trio
from msgspec.structs import replace

from claw.config.channels import Channel
from claw.core.errors import ClawError
from claw.core.files import MAX_FILES, Attachment
from claw.core.inbound import Forward, Message, Quote
from claw.core.link import SendRefused
from claw.links.early_downloads import EarlyDownloads
from claw.links.encrypted_files import AesKey, decrypted, size_and_md5
from claw.links.scanning import is_trusted
from claw.links.session import size_of
from claw.links.wecom.connection import Connection
from claw.links.wecom.events import key_and_url
from claw.net.http import Upload

MIN_UPLOAD, MAX_UPLOAD, CHUNK = 5, 20 * 2**20, 512 * 1024  # bytes
NAME_TIMEOUT = 8.0  # seconds that a message waits for the names of its files
_FILE_DOMAINS = ("myqcloud.com", "qq.com", "qpic.cn")

_Part = TypeVar("_Part", Message, Quote, Forward)


def files_of(message: Message) -> list[Attachment]:
    """Its own, and those that it quotes or forwards."""
    parts = message, message.quote, *message.forwards
    return [file for part in parts if part for file in part.attachments]


class IncomingFiles:
    """One bot's incoming files. They wait for their turn still encrypted, and the keys stay in memory."""

    def __init__(self, channel: Channel) -> None:
        self._is_own = partial(is_trusted, channel=channel, domains=_FILE_DOMAINS)
        self._downloads = EarlyDownloads(channel.account)

    async def start(self, message: Message) -> Message:
        """Start the message's downloads, and return it with the names and sizes that only those tell."""
        urls = {file: key_and_url(file.handle)[1] for file in files_of(message)[:MAX_FILES]}
        started = {file: self._downloads.start(url) for file, url in urls.items() if self._is_own(url)}
        with trio.move_on_after(NAME_TIMEOUT):
            for each in started.values():
                await each.has_headers.wait()
        named = {file: replace(file, name=each.name, size=each.size) for file, each in started.items()}

        def with_names(part: _Part) -> _Part:
            return replace(part, attachments=tuple(named.get(file, file) for file in part.attachments))

        quote, forwards = message.quote and with_names(message.quote), map(with_names, message.forwards)
        return replace(with_names(message), quote=quote, forwards=tuple(forwards))

    @asynccontextmanager
    async def download(self, handle: str) -> AsyncIterator[AsyncIterator[bytes]]:
        key, url = key_and_url(handle)
        if not self._is_own(url):
            raise ClawError("its address is none of WeCom's")
        async with (
            self._downloads.open(url) as chunks,
            aclosing(decrypted(chunks, lambda: _aes_key(key))) as plain,
        ):
            yield plain if key else chunks


def _aes_key(key: str) -> AesKey:
    """AES-256-CBC, with the key's first half as the IV, and padding to 32 bytes."""
    secret = base64.urlsafe_b64decode(unquote(key) + "==")  # it takes either alphabet, and spare padding
    return AesKey(secret, iv=secret[:16], padded_to=32)


async def upload_media(connection: Connection, upload: Upload, kind: str) -> str:
    """Send a file over the socket, a piece at a time, and return its `media_id`."""
    name, content, _ = upload
    assert not isinstance(content, bytes), "the sender passes an open file"
    if size_of(upload) > MAX_UPLOAD:
        raise SendRefused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)  # the code for which the chat is told so
    if size_of(upload) < MIN_UPLOAD:
        name, content = f"{name}.zip", await trio.to_thread.run_sync(_zipped, name, content)
    size, md5 = await trio.to_thread.run_sync(size_and_md5, content)
    count = math.ceil(size / CHUNK)
    about = {"type": kind, "filename": name, "total_size": size, "total_chunks": count, "md5": md5}
    slot = {"upload_id": (await connection.request("aibot_upload_media_init", about)).text("upload_id")}
    for index in range(count):
        data = base64.b64encode(await trio.to_thread.run_sync(content.read, CHUNK)).decode()
        piece = slot | {"chunk_index": index, "base64_data": data}
        await connection.request("aibot_upload_media_chunk", piece, is_big=True)
    return (await connection.request("aibot_upload_media_finish", slot, is_big=True)).text("media_id")


def _zipped(name: str, content: IO[bytes]) -> IO[bytes]:
    """For a file that is too small for WeCom. Padding would change its bytes."""
    content.seek(0)
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as zipped:
        zipped.writestr(name, content.read())
    return archive

"""Files to and from WeCom. Those that come are encrypted, and their addresses last five minutes."""

import base64
import math
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import partial
from urllib.parse import unquote

import trio
from msgspec.structs import replace

from claw.config.channels import Channel
from claw.core.errors import ClawError
from claw.core.files import MAX_FILES
from claw.core.inbound import Message
from claw.core.link import SendRefused
from claw.links.early_downloads import EarlyDownloads
from claw.links.encrypted_files import AesKey, decrypted, size_and_md5
from claw.links.scanning import is_trusted
from claw.links.wecom.connection import Connection
from claw.links.wecom.events import key_and_url
from claw.net.http import Upload

MIN_UPLOAD, MAX_UPLOAD, CHUNK = 5, 20 * 2**20, 512 * 1024  # bytes
NAME_TIMEOUT = 8.0  # seconds that a message waits for the names of its files
_FILE_DOMAINS = ("myqcloud.com", "qq.com", "qpic.cn")


class IncomingFiles:
    """One bot's incoming files. They wait for their turn still encrypted, and the keys stay in memory."""

    def __init__(self, channel: Channel) -> None:
        self._is_own = partial(is_trusted, channel=channel, domains=_FILE_DOMAINS)
        self._downloads = EarlyDownloads(channel.account)
        self.resume = self._downloads.resume

    async def start(self, message: Message, nursery: trio.Nursery) -> Message:
        """Start the message's downloads, and return it with the names and sizes that only those tell."""
        quote = message.quote
        # claw takes no quoted file whose sender is unknown.
        files = (*message.attachments, *(quote.attachments if quote and quote.sender else ()))
        urls = {file: key_and_url(file.handle)[1] for file in files[:MAX_FILES]}
        started = {
            file: self._downloads.start(url, nursery) for file, url in urls.items() if self._is_own(url)
        }
        with trio.move_on_after(NAME_TIMEOUT):
            for each in started.values():
                await each.has_headers.wait()
        named = {file: replace(file, name=each.name, size=each.size) for file, each in started.items()}
        quote = quote and replace(quote, attachments=tuple(named.get(f, f) for f in quote.attachments))
        return replace(message, attachments=tuple(named.get(f, f) for f in message.attachments), quote=quote)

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
    size, md5 = await trio.to_thread.run_sync(size_and_md5, content)
    if not MIN_UPLOAD <= size <= MAX_UPLOAD:
        raise SendRefused
    count = math.ceil(size / CHUNK)
    about = {"type": kind, "filename": name, "total_size": size, "total_chunks": count, "md5": md5}
    slot = {"upload_id": (await connection.request("aibot_upload_media_init", about)).text("upload_id")}
    for index in range(count):
        data = base64.b64encode(await trio.to_thread.run_sync(content.read, CHUNK)).decode()
        piece = slot | {"chunk_index": index, "base64_data": data}
        await connection.request("aibot_upload_media_chunk", piece, is_big=True)
    return (await connection.request("aibot_upload_media_finish", slot, is_big=True)).text("media_id")

"""Files: encrypted downloads for the bot, and its uploads in chunks."""

import base64
import hashlib
import os
import time
from dataclasses import dataclass, field
from urllib.parse import quote

import trio
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from tests.fakes.wecom.state import Code, Refusal, State, age_of, require

MB = 2**20
MAX_CHUNK, MAX_CHUNKS, MIN_SIZE = MB // 2, 100, 5
MAX_SIZES = {"file": 20 * MB, "image": 10 * MB, "video": 10 * MB, "voice": 2 * MB}
IMAGE_STARTS = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8")


def encrypt(content, key):
    """AES-256-CBC, padded to 32 bytes rather than to AES's own 16."""
    padding = 32 - len(content) % 32
    encryptor = Cipher(algorithms.AES(key), modes.CBC(key[:16])).encryptor()
    return encryptor.update(content + bytes([padding]) * padding) + encryptor.finalize()


@dataclass
class Download:
    encrypted: bytes
    disposition: str | None
    at: float


@dataclass
class Upload:
    type: str
    name: str
    size: int
    chunk_count: int
    md5: str | None
    at: float
    chunks: dict = field(default_factory=dict)  # by index

    @property
    def content(self):
        return b"".join(chunk for _, chunk in sorted(self.chunks.items()))


class Media(State):
    def __post_init__(self):
        super().__post_init__()
        self.stored = {}  # each `Download`, by its address
        self.media = {}  # each finished `Upload`, by its `media_id`
        self._uploads = {}

    def store(self, content, name=None, *, disposition=None, url_safe=False):
        """The `{url, aeskey}` of a new download. Its name is only in the Content-Disposition header."""
        key = b"\xfb\xff" + os.urandom(30)  # its base64 has both of the letters in which the alphabets differ
        url = f"{self.url}/media/{self._id('')}?sign=q-sign%3D{os.urandom(8).hex()}"
        disposition = disposition or (name and f'attachment; filename="{quote(name)}"')
        self.stored[url] = Download(encrypt(content, key), disposition, trio.current_time())
        encoded = (base64.urlsafe_b64encode if url_safe else base64.b64encode)(key)
        return {"url": url, "aeskey": encoded.decode().rstrip("=")}

    def _download(self, target):
        download = self.stored.get(self.url + target)
        if download is None:
            self.violations.append("a download from an address that was never given out")
            return 404, {}, b""
        if age_of(download) > self.url_life:
            return 403, {"content-type": "application/xml"}, b"<Error><Code>AccessDenied</Code></Error>"
        named = {"content-disposition": download.disposition} if download.disposition else {}
        return 200, {"content-type": "application/octet-stream"} | named, download.encrypted

    def _aibot_upload_media_init(self, request):
        body = request.body
        kind, name, size, count = body["type"], body["filename"], body["total_size"], body["total_chunks"]
        require(0 < len(name.encode()) <= 256, "a file's name has 1 to 256 bytes")
        require(MIN_SIZE <= size <= MAX_SIZES[kind], f"a {kind} of {size} bytes", Code.BAD_MEDIA_SIZE)
        require(size / MAX_CHUNK <= count <= MAX_CHUNKS, f"{count} chunks for {size} bytes")
        if kind == "image" and size > self.max_image:
            raise Refusal(Code.BAD_MEDIA_SIZE, "invalid image size")
        upload_id = self._id("upload")
        self._uploads[upload_id] = Upload(kind, name, size, count, body.get("md5"), trio.current_time())
        return {"upload_id": upload_id}

    def _aibot_upload_media_chunk(self, request):
        upload, index = self._uploads[request.body["upload_id"]], request.body["chunk_index"]
        chunk = base64.b64decode(request.body["base64_data"], validate=True)
        require(index in range(upload.chunk_count), "chunks are numbered from 0")
        require(0 < len(chunk) <= MAX_CHUNK, f"a chunk of {len(chunk)} bytes")
        upload.chunks[index] = chunk

    def _aibot_upload_media_finish(self, request):
        upload = self._uploads.pop(request.body["upload_id"])
        content = upload.content
        require((len(upload.chunks), len(content)) == (upload.chunk_count, upload.size), "a part is missing")
        require(upload.md5 in (None, hashlib.md5(content).hexdigest()), "the MD5 is wrong")
        if upload.type == "image" and not content.startswith(IMAGE_STARTS):
            raise Refusal(Code.BAD_PARAMETER, "an image is a PNG, a JPEG or a GIF")
        self.media[media_id := self._id("media")] = upload
        return {"type": upload.type, "media_id": media_id, "created_at": str(int(time.time()))}

    def _uploaded(self, kind, media_id):
        """The name and content of what a message refers to."""
        upload = self.media.get(media_id)
        require(upload and upload.type == kind, f"no {kind} has this media_id", Code.BAD_MEDIA_ID)
        if age_of(upload) > self.media_life:
            raise Refusal(Code.BAD_MEDIA_ID, "media_id expired")
        return upload.name, upload.content

"""Files to and from WeChat's CDN, which holds each one encrypted with AES-128 in ECB mode."""

import base64
import secrets
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from http import HTTPStatus

import msgspec
import trio

from claw.core.errors import ClawError
from claw.links.encrypted_files import AesKey, decrypted, encrypted, size_and_md5
from claw.links.rest import Json, field
from claw.links.session import UPLOAD_TIMEOUT, download, url_encoded
from claw.links.wechat.api import Api, ApiError
from claw.links.wechat.events import FILE, IMAGE, ITEM_FIELDS, Media
from claw.net.http import Upload

BLOCK = 16  # bytes
_UPLOAD_TYPES = {IMAGE: 1, FILE: 3}  # an upload numbers them differently from an item


@asynccontextmanager
async def download_media(api: Api, handle: str) -> AsyncIterator[AsyncIterator[bytes]]:
    """The body of the link's `Download`. A picture may come with no key, and is then not encrypted."""
    media = msgspec.json.decode(handle, type=Media)
    if not (url := _address(api, "download", media.url, media.parameter)):
        raise ClawError("its address is none of WeChat's")
    async with download(url, {}) as chunks, aclosing(decrypted(chunks, lambda: _key_of(media))) as plain:
        yield plain if media.hex_key or media.base64_key else chunks


async def upload_media(api: Api, user: str, upload: Upload, kind: int) -> Json:
    """Upload a picture or a file, and return the item that shows it. Raises `ApiError` or `NetError`."""
    name, content, _ = upload
    assert not isinstance(content, bytes), "the sender passes an open file"
    key, file_key = secrets.token_bytes(BLOCK), secrets.token_hex(16)
    size, md5 = await trio.to_thread.run_sync(size_and_md5, content)
    padded_size = size - size % BLOCK + BLOCK
    about = {
        "filekey": file_key,
        "media_type": _UPLOAD_TYPES[kind],
        "to_user_id": user,
        "rawsize": size,
        "rawfilemd5": md5,
        "filesize": padded_size,
        "aeskey": key.hex(),
        "no_need_thumb": True,
    }
    slot = await api.call("getuploadurl", about)
    given, parameter = (field(slot, each, kind=str) for each in ("upload_full_url", "upload_param"))
    if not (url := _address(api, "upload", given.strip(), parameter, filekey=file_key)):
        raise ApiError(HTTPStatus.BAD_GATEWAY)
    headers = {"Content-Type": "application/octet-stream", "Content-Length": str(padded_size)}
    async with aclosing(encrypted(content, AesKey(key))) as body:
        response = await api.session.send("POST", url, headers=headers, body=body, timeout=UPLOAD_TIMEOUT)
    if response.status != HTTPStatus.OK:
        raise ApiError(response.status)
    if not (stored_as := response.headers.get("x-encrypted-param")):
        raise ApiError(HTTPStatus.BAD_GATEWAY)
    # The phone cannot open a file whose key is the base64 of the bytes, and not of their hex digits.
    encoded_key = base64.b64encode(key.hex().encode()).decode()
    media = {"encrypt_query_param": stored_as, "aes_key": encoded_key, "encrypt_type": 1}
    details = {"mid_size": padded_size} if kind == IMAGE else {"file_name": name, "len": str(size)}
    return {"type": kind, ITEM_FIELDS[kind]: {"media": media, **details}}


def _address(api: Api, action: str, given: str, parameter: str, **query: str) -> str:
    """The address that WeChat has given, or else one made from its parameter. Empty if neither will do."""
    if api.trusts(given):
        return given
    return parameter and f"{api.cdn}/{action}?{url_encoded({'encrypted_query_param': parameter, **query})}"


def _key_of(media: Media) -> AesKey:
    key = media.hex_key.encode() or base64.b64decode(media.base64_key)  # its bytes, or their hex digits
    return AesKey(key if len(key) == BLOCK else bytes.fromhex(key.decode()))

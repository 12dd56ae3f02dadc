"""Sending a file through RongCloud's object storage.

RongCloud grants credentials for one upload, and names the providers that may take it: Qiniu, Aliyun, S3 or
MinIO. Only Qiniu was seen at work in the web SDK; the other three follow its source.
"""

import base64
import secrets
import time
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import BinaryIO
from urllib.parse import urlsplit

import msgspec
import trio
from msgspec import Struct

from claw.core.files import PICTURE_TYPES
from claw.core.link import SendLater, SendRefused
from claw.core.log import Public, log
from claw.core.outbound import File
from claw.links.clawmessenger.rongcloud import records, sending
from claw.links.clawmessenger.rongcloud.connection import Connection
from claw.links.clawmessenger.rongcloud.navigation import Navigation
from claw.links.clawmessenger.rongcloud.records import UploadGrant
from claw.net.errors import NetError
from claw.net.http import open_client

MAX_THUMBNAIL_BYTES = 60_000  # 80 KB in base64
_MAX_PROVIDERS = 8
_CHUNK_BYTES = 64 * 1024
_IMAGE, _FILE = 1, 4
_NO_ANSWER = 504  # stands in for the status of a provider that gave none
_FINAL_STATUSES = {400, 413, 415}


class Target(Struct, frozen=True):
    """Where and how one provider takes the file."""

    url: str
    url_topic: str  # the query that then tells where the file can be fetched
    form: dict[str, str] | None = None  # None: a PUT of the bare file
    headers: dict[str, str] = {}


async def upload(connection: Connection, file: File) -> records.Outgoing:
    """Upload a file, and return the message that points to it.

    Raises `SendLater` or `SendRefused`, or what a query raises.
    """
    try:
        with Path(file.path).open("rb") as source:  # noqa: ASYNC230
            if file.media_type in PICTURE_TYPES:
                # claw decodes no image, so only a small one has a thumbnail: itself.
                thumbnail = base64.b64encode(source.read() if file.size <= MAX_THUMBNAIL_BYTES else b"")
                url = await _try_providers(connection, _IMAGE, file, source)
                return sending.visible_message("RC:ImgMsg", {"content": thumbnail.decode(), "imageUri": url})
            url = await _try_providers(connection, _FILE, file, source)
    except FileNotFoundError:
        raise SendRefused from None
    content = {"name": file.name, "size": file.size, "type": _extension(file), "fileUrl": url}
    return sending.visible_message("RC:FileMsg", content)


def _extension(file: File) -> str:
    extension = Path(file.name).suffix[1:17].lower()
    return extension if extension.isascii() and extension.isalnum() else "bin"


async def _try_providers(connection: Connection, kind: int, file: File, source: BinaryIO) -> str:
    """Return the file's URL at the first provider that takes it."""
    moment = f"{time.strftime('%Y-%m-%d')}_{secrets.randbelow(1000)}_{connection.now()}"
    key = f"{kind}__RC-{moment}{secrets.token_hex(16)}.{_extension(file)}"
    request = records.UploadRequest(kind, key, kibibytes=-(-file.size // 1024))
    grant = records.decode(UploadGrant, await connection.call("qnTkn", connection.user, request))
    statuses = []
    for target in targets(grant, connection.navigation, key, file.media_type):
        status = _NO_ANSWER
        with trio.move_on_after(connection.timing.upload):
            status = await _transfer(target, key, file, source)
        if status in (200, 204):
            url_request = records.FileUrlRequest(kind, key, file.name)
            answer = await connection.call(target.url_topic, connection.user, url_request)
            if url := records.decode(records.FileUrl, answer).url:
                return url
            status = _NO_ANSWER
        log.warning("upload failed", kind=target.url_topic, code=status)
        statuses.append(status)
    if not statuses:
        log.warning("upload impossible: RongCloud names no store that is reached over HTTPS")
    if temporary := [status for status in statuses if status not in _FINAL_STATUSES]:
        raise SendLater(temporary[0])
    raise SendRefused(statuses[0] if statuses else 0)


async def _transfer(target: Target, key: str, file: File, source: BinaryIO) -> int:
    """Send the file to one provider, and return the HTTP status."""
    source.seek(0)
    try:
        async with open_client() as client:
            if target.form is None:
                headers = target.headers | {"Content-Length": str(file.size), "Content-Type": file.media_type}
                request = client.stream("PUT", target.url, headers=headers, content=_chunks(source))
            else:
                files = {"file": (key, source, file.media_type)}
                request = client.stream("POST", target.url, data=target.form, files=files)
            async with request as response:
                return response.status_code
    except NetError as error:
        log.warning("store not reached", reason=Public(error))
        return _NO_ANSWER


async def _chunks(source: BinaryIO) -> AsyncIterator[bytes]:
    while chunk := source.read(_CHUNK_BYTES):
        yield chunk


def targets(grant: UploadGrant, navigation: Navigation, key: str, media_type: str) -> Iterator[Target]:
    """The places to upload to, best first. The grant's list of providers outranks navigation's."""
    providers = _ranked(grant.providers) or _ranked(navigation.storage_providers)
    for provider, host in providers or [("qiniu", navigation.upload_server)]:
        target = _target(provider, host, grant, key, media_type)
        if host and target and _is_private_in_transit(target.url, navigation):
            yield target


def _ranked(text: str) -> list[tuple[str, str]]:
    """Providers and their hosts, from JSON such as `[{"qiniu": "host", "p": 1}]`, where `p` is the rank."""
    try:
        entries = msgspec.json.decode(text, type=list[dict[str, object]])[:_MAX_PROVIDERS]
        entries.sort(key=lambda entry: float(str(entry.get("p", 0))))
    except (ValueError, RecursionError):
        return []
    return [(k, v) for entry in entries for k, v in entry.items() if k != "p" and isinstance(v, str)]


def _target(provider: str, host: str, grant: UploadGrant, key: str, media_type: str) -> Target | None:
    scheme, _, host = host.rstrip("/").rpartition("://")
    scheme = scheme or "https"
    match provider:
        case "qiniu":
            return Target(f"{scheme}://{host}", "qnUrl", {"token": grant.token, "key": key})
        case "aliyun":
            form = {
                "token": grant.token,
                "OSSAccessKeyId": grant.oss_key_id,
                "policy": grant.oss_policy,
                "Signature": grant.oss_signature,
                "success_action_status": "200",
                "key": key,
            }
            return Target(f"{scheme}://{grant.oss_bucket}.{host}", "aliUrl", form)
        case "s3":
            form = {
                "Content-Disposition": "attachment",
                "Content-Type": media_type,
                "x-amz-credential": grant.s3_credential,
                "x-amz-algorithm": grant.s3_algorithm,
                "x-amz-date": grant.s3_date,
                "policy": grant.s3_policy,
                "x-amz-signature": grant.s3_signature,
                "key": key,
            }
            return Target(f"{scheme}://{grant.s3_bucket}.{host}", "s3Url", form)
        case "minio":
            headers = {
                "Authorization": grant.minio_authorization,
                "x-amz-content-sha256": grant.minio_sha256,
                "x-amz-date": grant.minio_date,
            }
            return Target(f"{scheme}://{host}/{grant.minio_bucket}/{key}", "minioUrl", headers=headers)
    return None


def _is_private_in_transit(url: str, navigation: Navigation) -> bool:
    """Plain HTTP is only for a provider on this machine, named by a server on this machine."""
    try:
        hosts = {urlsplit(address).hostname for address in (url, *navigation.servers)}
    except ValueError:
        return False
    return url.startswith("https://") or (url.startswith("http://") and hosts <= {"127.0.0.1", "::1"})

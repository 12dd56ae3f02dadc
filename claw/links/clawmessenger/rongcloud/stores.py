"""The four kinds of object store that RongCloud may name, and how each takes a file. No I/O."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct
from pure_protobuf.annotations import Field
from pure_protobuf.message import BaseMessage

from claw.links.clawmessenger.rongcloud.navi import Routes

_MAX_ENTRIES = 8


@dataclass
class Grant(BaseMessage):
    token: Annotated[str, Field(2)] = ""
    oss_key_id: Annotated[str, Field(6)] = ""
    oss_policy: Annotated[str, Field(7)] = ""
    oss_signature: Annotated[str, Field(8)] = ""
    oss_bucket: Annotated[str, Field(9)] = ""
    s3_credential: Annotated[str, Field(10)] = ""
    s3_algorithm: Annotated[str, Field(11)] = ""
    s3_date: Annotated[str, Field(12)] = ""
    s3_policy: Annotated[str, Field(13)] = ""
    s3_signature: Annotated[str, Field(14)] = ""
    s3_bucket: Annotated[str, Field(15)] = ""
    minio_authorization: Annotated[str, Field(20)] = ""
    minio_sha256: Annotated[str, Field(21)] = ""
    minio_date: Annotated[str, Field(22)] = ""
    minio_bucket: Annotated[str, Field(23)] = ""
    stores: Annotated[str, Field(25)] = ""


class Upload(Struct, frozen=True):
    url: str
    url_topic: str  # the query that then tells where the file can be fetched
    form: dict[str, str] | None = None  # None: a PUT of the bare file
    headers: dict[str, str] = {}


def uploads(grant: Grant, routes: Routes, key: str, media_type: str) -> Iterator[Upload]:
    """The ways to upload, best first."""
    for store, host in _ranked(grant.stores) or _ranked(routes.stores) or [("qiniu", routes.upload_server)]:
        upload = _upload(store, host, grant, key, media_type)
        if host and upload and _is_private_in_transit(upload.url, routes):
            yield upload


def _ranked(text: str) -> list[tuple[str, str]]:
    try:
        entries = msgspec.json.decode(text, type=list[dict[str, object]])[:_MAX_ENTRIES]
        entries.sort(key=lambda entry: float(str(entry.get("p", 0))))
    except (ValueError, RecursionError):
        return []
    return [(k, v) for entry in entries for k, v in entry.items() if k != "p" and isinstance(v, str)]


def _upload(store: str, host: str, grant: Grant, key: str, media_type: str) -> Upload | None:
    scheme, _, host = host.rstrip("/").rpartition("://")
    scheme = scheme or "https"
    match store:
        case "qiniu":
            return Upload(f"{scheme}://{host}", "qnUrl", {"token": grant.token, "key": key})
        case "aliyun":
            form = {
                "token": grant.token,
                "OSSAccessKeyId": grant.oss_key_id,
                "policy": grant.oss_policy,
                "Signature": grant.oss_signature,
                "success_action_status": "200",
                "key": key,
            }
            return Upload(f"{scheme}://{grant.oss_bucket}.{host}", "aliUrl", form)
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
            return Upload(f"{scheme}://{grant.s3_bucket}.{host}", "s3Url", form)
        case "minio":
            headers = {
                "Authorization": grant.minio_authorization,
                "x-amz-content-sha256": grant.minio_sha256,
                "x-amz-date": grant.minio_date,
            }
            return Upload(f"{scheme}://{host}/{grant.minio_bucket}/{key}", "minioUrl", headers=headers)
    return None


def _is_private_in_transit(url: str, routes: Routes) -> bool:
    """Plain HTTP is only for a store on this machine, named by a server on this machine."""
    try:
        hosts = {urlsplit(address).hostname for address in (url, *routes.servers)}
    except ValueError:
        return False
    return url.startswith("https://") or (url.startswith("http://") and hosts <= {"127.0.0.1", "::1"})

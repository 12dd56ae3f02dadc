"""The HTTP side: navi, the file stores and the classic ClawMessenger service."""

from __future__ import annotations

import base64
import json
from contextlib import suppress
from urllib.parse import parse_qsl, unquote, urlsplit

import trio

from tests.fakes.rongcloud.protobuf import SCHEMA, Json
from tests.fakes.rongcloud.state import Route, State

# Store -> its URL topic, and the form fields or headers that it wants. A grant's fields hold their own names.
STORES = {
    "qiniu": ("qnUrl", {"token": "token"}),
    "aliyun": (
        "aliUrl",
        {
            "OSSAccessKeyId": "osskeyId",
            "policy": "ossPolicy",
            "Signature": "ossSign",
            "success_action_status": "200",
        },
    ),
    "s3": (
        "s3Url",
        {
            "x-amz-credential": "s3Credential",
            "x-amz-algorithm": "s3Algorithm",
            "x-amz-date": "s3Date",
            "policy": "s3Policy",
            "x-amz-signature": "s3Signature",
        },
    ),
    "minio": (
        "minioUrl",
        {
            "authorization": "minioAuthorization",
            "x-amz-content-sha256": "minioContentSha256",
            "x-amz-date": "minioDate",
        },
    ),
}


class Http(State):
    """The fake's HTTP routes: navigation, uploads and the ClawMessenger service."""

    async def _serve_http(self, stream: trio.SocketStream) -> None:
        with suppress(trio.BrokenResourceError, EOFError, ValueError):
            data = b""

            async def more() -> bytes:
                if not (chunk := await stream.receive_some()):
                    raise EOFError
                return bytes(chunk)

            while b"\r\n\r\n" not in data:
                data += await more()
            head, _, body = data.partition(b"\r\n\r\n")
            first, *lines = head.decode("latin-1").split("\r\n")
            method, path, _ = first.split(" ")
            headers = {k.lower(): v.strip() for k, _, v in (line.partition(":") for line in lines)}
            while len(body) < int(headers.get("content-length", 0)):
                body += await more()
            status, reply = self._http(method, path, headers, body)
            self.requests.append(
                {
                    "method": method,
                    "path": path,
                    "headers": headers,
                    "status": status,
                    "body": body[:2048].decode(errors="replace"),
                    "reply": reply[:2048].decode(errors="replace"),
                }
            )
            self._wake()
            await stream.send_all(
                b"HTTP/1.1 %d -\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s"
                % (status, len(reply), reply)
            )

    def _http(self, method: str, path: str, headers: dict[str, str], body: bytes) -> tuple[int, bytes]:
        path = urlsplit(path).path
        if path.startswith("/im/api/"):
            status, reply = self._service(method, path.removeprefix("/im/api/"), body)
            return status, json.dumps(reply).encode()
        if (method, path) == ("POST", "/v2/navi.json"):
            token = dict(parse_qsl(body.decode())).get("token", "")
            user = self._users.get(token.partition("@")[0] + "@")
            status = self._refusal(user, 0) if user and headers.get("rc-appkey") == self.appkey else 401
            if status:
                return status, json.dumps({"code": status}).encode()
            return 200, json.dumps(
                {
                    "code": 200,
                    "userId": user,
                    "grpRRVer": 4,
                    "logSwitch": 0,
                    "serverAddr": [{"addr": self.ws_addr, "protocol": 5, "weight": 1}],
                    **self.navi,
                }
            ).encode()
        if path.startswith("/upload/"):
            return self._upload(method, path.removeprefix("/upload/"), headers, body), b""
        if method == "GET" and (key := path.removeprefix("/files/")) in self.files:
            return 200, self.files[key]
        return 404, b"{}"

    def _grant(self) -> Json:
        # A bucket goes in front of its host, so the bucket "127" and the host "0.0.1" lead back here.
        hosts = dict.fromkeys(("aliyun", "s3"), self.navi_url.replace("127.", "", 1))
        stores = [
            {store: f"{hosts.get(store, self.navi_url)}/upload/{store}", "p": str(rank)}
            for rank, store in enumerate(self.stores, 1)
        ]
        grant = {name: name for name, _, _ in SCHEMA["UploadGrant"].values()}
        return {**grant, "ossBucketName": "127", "s3BucketName": "127", "ossConfig": json.dumps(stores[::-1])}

    def _upload(self, method: str, path: str, headers: dict[str, str], body: bytes) -> int:
        store, _, key = path.partition("/minioBucketName/")
        if store in self.store_faults:
            return self.store_faults[store]
        given, (topic, wanted) = headers, STORES[store]
        if method != ("PUT" if store == "minio" else "POST"):
            return 405
        if method == "POST":
            boundary = b"\r\n--" + headers["content-type"].partition("boundary=")[2].encode()
            parts = [part.partition(b"\r\n\r\n") for part in (b"\r\n" + body).split(boundary)[1:-1]]
            *fields, (last, body) = [(head.split(b'"')[1].decode(), value) for head, _, value in parts]
            given = {name: value.decode() for name, value in fields}
            if last != "file" or not (key := given.get("key", "")):
                return 400
        if not wanted.items() <= given.items():
            return 401
        self.files[key], self._url_topics[key] = body, topic
        return 204 if store == "s3" else 200

    def _service(self, method: str, path: str, body: bytes) -> tuple[int, Json]:
        route: Route
        if (method, path) == ("GET", "config/rongcloud"):
            route = "config"
        elif (method, path) == ("POST", "ai/register"):
            route = "register"
        elif method == "POST" and path.startswith("claw/refresh-token/"):
            route = "refresh"
        else:
            return 404, {}
        code, http = self._route_faults.get(route, (200, 200))
        if code != 200:
            return http, {"code": code, "message": "failed"}
        if route == "config":
            data = {"appKey": self.appkey}
            return 200, {"code": 200, "message": "ok", "data": data}
        ask = json.loads(body)
        if route == "register":
            if not {"name", "mac_address", "node_type", "ai_type", "capabilities"} <= ask.keys():
                return 200, {"code": 400, "message": "missing field"}
            node = ask.get("node_id") or f"codex_{100001 + len(self.nodes)}"
            self.nodes[node] = ask
            token = self.add_user(node)
        else:
            node = unquote(path.rpartition("/")[2])
            if node not in self.nodes and node not in self._users.values():
                return 200, {"code": 404, "message": "node not found"}  # Policy
            self._refreshes += 1
            head = base64.b64encode(f"refresh {self._refreshes} {node}".encode()).decode() + "@"
            self._users[head], token = node, head + self.navi_url
        data = {"node_id": node, "node_type": "codex", "token": token, "capabilities": ask["capabilities"]}
        return 200, {"code": 200, "message": "ok", "data": {**data, "name": ask["name"]}}

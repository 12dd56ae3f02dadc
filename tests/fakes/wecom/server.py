"""HTTP: the way to the socket, downloads, and the scan that creates a bot."""

import json
from contextlib import asynccontextmanager
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

import h11
import trio

from tests.fakes.http_requests import read_request, serve_requests
from tests.fakes.wecom.people import People
from tests.fakes.wecom.state import age_of


@dataclass
class Scan:
    """A QR code that was given out."""

    auth_url: str  # what it shows
    at: float
    status: str = "init"
    polls: int = 0


class WeCom(People):
    """The whole fake WeCom, on one port."""

    def confirm_scan(self):
        """Scan the newest QR code, and agree to create the bot."""
        [*self.scans.values()][-1].status = "success"

    def expire_scan(self):
        [*self.scans.values()][-1].status = "expired"

    async def _serve(self, stream):
        await serve_requests(stream, self._exchange, lambda: self.reachable)

    async def _exchange(self, stream, wire):
        request, _ = await read_request(stream, wire)
        if request is None or not self.reachable:
            return False
        if dict(request.headers).get(b"upgrade", b"").lower() == b"websocket":
            await self._serve_socket(stream, request)
            return False
        answer = self._answer(request.method.decode(), request.target.decode())
        self._wake()
        if answer is None:
            return False
        status, headers, content = answer
        headers = [(name, value.encode()) for name, value in headers.items()]
        head = h11.Response(status_code=status, headers=[*headers, ("content-length", str(len(content)))])
        await stream.send_all(b"".join(map(wire.send, (head, h11.Data(content), h11.EndOfMessage()))))
        return wire.our_state is h11.DONE

    def _answer(self, method, target):
        """The status, headers and content, or None to close the connection without an answer."""
        url = urlsplit(target)
        match method, url.path.split("/")[1:]:
            case "GET", ["media", _]:
                fault = self._fault_for("download")
                answer = fault.code and (fault.code, {}, b"") if fault else self._download(target)
                self.downloads.append(answer and answer[0])
                return answer
            case "GET", ["ai", "qc", "generate" | "query_result" as step]:
                if fault := self._fault_for(step):
                    return fault.code and (fault.code, {}, b"")
                data = getattr(self, f"_{step}")(dict(parse_qsl(url.query)))
                return 200, {"content-type": "application/json"}, json.dumps({"data": data}).encode()
        self.violations.append(f"{method} {url.path}")
        return 404, {}, b""

    def _generate(self, query):
        if not query.get("source") or query.get("plat") not in ("0", "1", "2", "3"):
            self.violations.append("generate: it needs a source and a plat")
        scode = self._id("scode")
        self.scans[scode] = Scan(f"{self.url}/ai/qc/c?s={self._id('qr')}", trio.current_time())
        return {"scode": scode, "auth_url": self.scans[scode].auth_url}

    def _query_result(self, query):
        if not (scan := self.scans.get(query.get("scode"))):
            self.violations.append("query_result: an unknown scode")
            return {}
        scan.polls += 1
        if scan.status == "success":
            return {"status": "success", "bot_info": {"botid": self.bot_id, "secret": self.secret}}
        # Policy: WeCom's own client knows only "success". Other clients stop at "expired".
        return {"status": "expired" if age_of(scan) > self.scan_life else scan.status}


@asynccontextmanager
async def open_wecom(**settings):
    """Serve a `WeCom` on a free port of 127.0.0.1 for the length of the block."""
    wecom = WeCom(**settings)
    async with trio.open_nursery() as nursery:
        listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
        wecom.url = f"http://127.0.0.1:{listeners[0].socket.getsockname()[1]}"
        await nursery.start(trio.serve_listeners, wecom._serve, listeners)
        yield wecom
        nursery.cancel_scope.cancel()

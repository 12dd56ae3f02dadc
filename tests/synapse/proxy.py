"""A loopback proxy between claw and Synapse, which adds faults and lets a mock clock work.

A mock clock would race ahead of another process, so the proxy stops it while Synapse works. A long poll
would stop it for good. So the proxy does that waiting itself, on the test's clock, and asks Synapse for news
whenever somebody has done something.
"""

import re
from contextlib import asynccontextmanager
from dataclasses import dataclass
from urllib.parse import unquote

import httpx
import trio

from tests.fakes.http_requests import BreakableServer

SEND = r"PUT .*/send/m\.room\.message/"
SYNC = r"GET .*/sync$"
EVENT_ID = re.compile(r'"event_id":\s*"([^"]+)"')


@dataclass
class Call:
    """One request of claw's. `line` is its method and decoded path. `status` is None until the answer."""

    line: str
    params: dict
    body: bytes
    time: float
    status: int | None = None

    def matches(self, pattern):
        return re.search(pattern, self.line) is not None


@dataclass
class Fault:
    """What the next calls that match get: `response`, or if that is None, their effect but no answer."""

    pattern: str
    times: float
    response: httpx.Response | None


@asynccontextmanager
async def clock_stopped():
    """The tests' mock clocks stand still while a worker thread is busy, so this counts as one."""
    threads, borrower = trio.to_thread.current_default_thread_limiter(), object()
    await threads.acquire_on_behalf_of(borrower)
    try:
        yield
    finally:
        threads.release_on_behalf_of(borrower)


class Proxy(BreakableServer):
    """A `pattern` is a regular expression that is searched for in `Call.line`."""

    def __init__(self, url, synapse):
        super().__init__()
        self.url, self.calls = url, []
        self.after_write = None  # an async function that is given each call that may have changed something
        self.rewrite = bytes  # changes each answer's body
        self._synapse, self._faults, self._changed = synapse, [], trio.Event()
        self._waiting = set()  # the connections on which a long poll waits
        self._since, self._replay_from = None, None
        self._delivered_at = {}  # an event's id -> the sync token that claw had when it first got the event

    @property
    def polling(self):
        """Whether a long poll is waiting that would be answered."""
        return bool(self._waiting & self._connections - self._silenced)

    def wake(self):
        self._changed.set()
        self._changed = trio.Event()

    def refuse(self, pattern, status, errcode, *, times=1, **fields):
        """Answer in Synapse's place, with an error of its form."""
        body = {"errcode": errcode, "error": "Refused by the test", **fields}
        wait = (
            {"retry-after": str(-(-fields["retry_after_ms"] // 1000))} if "retry_after_ms" in fields else {}
        )
        self._faults.append(Fault(pattern, times, httpx.Response(status, json=body, headers=wait)))

    def lose_answer(self, pattern=SEND):
        """The next such call takes effect, but its connection closes before the answer."""
        self._faults.append(Fault(pattern, 1, None))

    def mend(self):
        self._faults.clear()

    def redeliver(self, event):
        """Have Synapse answer the next sync from before this event, and so repeat all that came since."""
        self._replay_from = self._delivered_at[event]
        self.wake()

    def acknowledged(self, event):
        """Whether claw was given the event, and has since asked for what follows it."""
        return self._delivered_at.get(event, self._since) != self._since

    def _on_close(self, connection):
        self._waiting.discard(connection)

    async def _answer(self, connection, request, body):
        response = await self._forward(connection, request, body)
        if response is None or connection in self._silenced:
            return None
        if request.method == b"GET" and "json" in response.headers.get("content-type", ""):
            for event_id in EVENT_ID.findall(response.text):
                self._delivered_at.setdefault(event_id, self._since)
        framing = ("content-length", "content-encoding", "transfer-encoding")
        headers = [
            (name, value) for name, value in response.headers.raw if name.decode().lower() not in framing
        ]
        return response.status_code, headers, self.rewrite(response.content)

    async def _forward(self, connection, request, body):
        method, url = request.method.decode(), httpx.URL(request.target.decode())
        headers = [(name, value) for name, value in request.headers if name != b"transfer-encoding"]
        call = Call(f"{method} {unquote(url.path)}", dict(url.params), body, trio.current_time())
        self.calls.append(call)
        fault = next((each for each in self._faults if each.times and call.matches(each.pattern)), None)
        if fault:
            fault.times -= 1
        if fault and fault.response:
            response = fault.response
        elif call.matches(SYNC):
            response = await self._long_poll(connection, url, headers)
        else:
            # What has reached a server takes effect, even if the client hangs up.
            with trio.CancelScope(shield=True):
                async with clock_stopped():
                    response = await self._synapse.request(method, url, headers=headers, content=body)
                    if method != "GET":
                        await self._note_write(call)
        if response is None or (fault and not fault.response):
            return None
        call.status = response.status_code
        return response

    async def _note_write(self, call):
        if self.after_write:
            await self.after_write(call)
        self.wake()

    async def _long_poll(self, connection, url, headers):
        since = self._since = url.params.get("since")
        deadline = trio.current_time() + int(url.params.get("timeout", 0)) / 1000
        while connection not in self._silenced:
            changed, asked = self._changed, url.copy_set_param("timeout", 0)
            if replay_from := self._replay_from:
                asked = asked.copy_set_param("since", replay_from)
            async with clock_stopped():
                response = await self._synapse.get(asked, headers=headers)
            has_news = response.json().get("next_batch") != since or not response.is_success
            if replay_from or has_news or trio.current_time() >= deadline:
                if replay_from:
                    self._replay_from = None
                self._waiting.discard(connection)
                return response
            self._waiting.add(connection)
            with trio.move_on_at(deadline):
                await changed.wait()
        return None


@asynccontextmanager
async def open_proxy(synapse_url):
    [listener] = await trio.open_tcp_listeners(0, host="127.0.0.1")
    # Synapse closes idle connections by the real clock, so none is kept.
    limits = httpx.Limits(max_keepalive_connections=0)
    synapse = httpx.AsyncClient(
        base_url=synapse_url, trust_env=False, verify=False, timeout=None, limits=limits
    )
    proxy = Proxy(f"http://127.0.0.1:{listener.socket.getsockname()[1]}", synapse)
    async with synapse, trio.open_nursery() as nursery:
        await nursery.start(trio.serve_listeners, proxy.serve, [listener])
        yield proxy
        nursery.cancel_scope.cancel()

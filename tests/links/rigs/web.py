import json
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from itertools import count
from types import MappingProxyType

import httpx
import trio
from trio_websocket import ConnectionClosed, open_websocket

from tests.links.rigs.rig import FRIEND, OWNER, STRANGER, Arrival, Rig

TOKEN = "a-token-for-the-tests"
NO_SERVICE = "claw is the server: no service stands between it and the page"


@dataclass
class Posted:
    path: str
    body: dict
    by: str
    status: int = 0  # none came


class WebRig(Rig):
    """The owner and the friend are two chats of the one user; the stranger has a wrong token.

    Set `port` to the one that claw announces, before each `wait_online`.
    """

    lacks = MappingProxyType(
        dict.fromkeys(("backlog", "cut", "go_silent", "throttle", "withhold_acknowledgement"), NO_SERVICE)
        | {"send_unreadable": "the page sends only words and files"}
    )

    def __init__(self, http, nursery):
        self.port = None
        self._http, self._nursery = http, nursery
        self._ids = count(1)
        self._chats = {}
        self._posted = []
        self._live = []

    @classmethod
    @asynccontextmanager
    async def open(cls):
        limits = httpx.Limits(max_keepalive_connections=0)  # claw may restart between two requests
        http = httpx.AsyncClient(trust_env=False, verify=False, limits=limits)
        async with http, trio.open_nursery() as nursery:
            yield cls(http, nursery)
            nursery.cancel_scope.cancel()

    def config(self):
        return {"webPort": 0, "webToken": TOKEN}

    async def wait_online(self):
        """Open the page, and send again what claw failed to take, as its user would."""
        await self._nursery.start(self._listen)
        for person in OWNER, FRIEND:
            if person not in self._chats:
                self._chats[person] = (await self._call("POST", "chats", json={})).json()["id"]
        for posted in self._posted:
            if not 200 <= posted.status < 500:
                await self.redeliver(posted)

    async def say(self, text, by=OWNER):
        return await self._post("messages", {"id": f"m{next(self._ids)}", "text": text}, by)

    async def send_file(self, name, content, by=OWNER):
        stored = await self._call(
            "POST", f"{self._chat(by)}/files", by, params={"name": name}, content=content
        )
        files = [{"id": stored.json()["id"], "name": name}]
        return await self._post("messages", {"id": f"m{next(self._ids)}", "files": files}, by)

    async def press(self, arrival, label, by=OWNER):
        command = next(button["command"] for button in arrival.source["buttons"] if button["label"] == label)
        return await self._post("presses", {"question": arrival.source["id"], "command": command}, by)

    async def redeliver(self, handle):
        with suppress(httpx.TransportError):
            handle.status = (await self._call("POST", handle.path, handle.by, json=handle.body)).status_code

    def acknowledged(self, handle):
        return 200 <= handle.status < 300

    async def arrived(self, chat=OWNER):
        if chat == STRANGER:
            return []
        entries = (await self._call("GET", f"{self._chat(chat)}/entries")).json()["entries"]
        return [await self._read(chat, entry) for entry in entries if entry["role"] == "bot"]

    def previews(self, chat=OWNER):
        return ["".join(live["blocks"]) for live in self._live if live["chat"] == self._chats.get(chat)]

    async def _read(self, chat, entry):
        for file in entry["files"]:
            content = (await self._call("GET", f"{self._chat(chat)}/files/{file['id']}")).content
            return Arrival(file=(file["name"], content))
        labels = tuple(button["label"] for button in entry["buttons"] if entry["state"] == "asking")
        return Arrival("\n".join(filter(None, (entry["text"], entry["outcome"]))), labels, source=entry)

    def _chat(self, person):
        return f"chats/{self._chats[OWNER if person == STRANGER else person]}"

    async def _post(self, what, body, by):
        self._posted.append(posted := Posted(f"{self._chat(by)}/{what}", body, by))
        await self.redeliver(posted)
        return posted

    async def _call(self, method, path, by=OWNER, **how):
        headers = {"authorization": f"Bearer {'a-guess' if by == STRANGER else TOKEN}"}
        return await self._http.request(
            method, f"http://127.0.0.1:{self.port}/api/{path}", headers=headers, **how
        )

    async def _listen(self, task_status=trio.TASK_STATUS_IGNORED):
        protocols = ["claw", f"bearer.{TOKEN}"]
        async with open_websocket(
            "127.0.0.1", self.port, "/api/events", use_ssl=False, subprotocols=protocols
        ) as events:
            task_status.started()
            with suppress(ConnectionClosed):
                while True:
                    if (event := json.loads(await events.get_message()))["type"] == "live":
                        self._live.append(event["live"])

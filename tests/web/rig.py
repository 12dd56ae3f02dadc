"""The real app and web server on a free loopback port, with a fake agent."""

import json
import os
from contextlib import asynccontextmanager, closing
from pathlib import Path

import httpx
import trio
import trio.testing
from msgspec.structs import replace
from trio_websocket import open_websocket

from claw.app import App
from claw.app.web import WebChatStarter
from claw.config.paths import Paths
from claw.config.settings import Settings, WebChat
from claw.core.turns import ToolActivity, Workspace
from claw.web.context import WebContext
from tests.fakes.world import FakeAgent, FakeAgents

TOKEN = "a-token-for-the-tests"


class Agent(FakeAgent):
    async def _act(self, prompt, emit):
        if prompt.startswith("hang"):
            emit(ToolActivity("c1", "command", "make", "running"))
        return await super()._act(prompt, emit)


class Rig:
    def __init__(self, http, port, agent, app=None, switch=None):
        self.http, self.port, self.agent, self.app, self.switch = http, port, agent, app, switch

    def change(self, **settings):
        """As a reload of the config file does."""
        self.app.services.settings = replace(self.app.services.settings, **settings)

    async def new_chat(self):
        return (await self.http.post("/api/chats", json={})).json()["id"]

    async def say(self, chat, message_id, text):
        return await self.http.post(f"/api/chats/{chat}/messages", json={"id": message_id, "text": text})

    async def entries(self, chat):
        return (await self.http.get(f"/api/chats/{chat}/entries")).json()["entries"]

    def events(self, secret=TOKEN, **options):
        protocols = ["claw", f"bearer.{secret}"]
        return open_websocket(
            "127.0.0.1", self.port, "/api/events", use_ssl=False, subprotocols=protocols, **options
        )


async def next_event(socket, kind, holds=bool):
    with trio.fail_after(10):
        while True:
            event = json.loads(await socket.get_message())
            if event["type"] == kind and holds(event.get(kind, event)):
                return event.get(kind, event)


async def eventually(holds):
    with trio.fail_after(10):
        while not holds():  # noqa: ASYNC110
            await trio.sleep(0.01)


def settings_in(home):
    web = WebChat(chosen_port=0, token=TOKEN)
    return Settings(paths=Paths(home / "claw.json"), workspace=Workspace(Path("/p")), web=web)


def context_in(home, store):
    app = App(settings_in(home), store, FakeAgents(Agent()), {})
    return WebContext(services=app.services, route=app.router.route, health=dict, environ={})


@asynccontextmanager
async def open_rig(store, home=Path("/nowhere"), agent=None, accounts=(), **others):
    """The page is switched on in an app that serves already, as by `claw web`."""
    agent, done = agent or Agent(), trio.Event()
    app = App(settings_in(home), store, FakeAgents(agent, **others), dict(accounts))
    with closing(WebChatStarter(app, {"PATH": os.defpath, "HOME": str(home)})) as switch:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(app.serve, done.wait)
            await trio.testing.wait_all_tasks_blocked()
            port = switch.start()
            async with httpx.AsyncClient(
                base_url=f"http://127.0.0.1:{port}",
                headers={"authorization": f"Bearer {TOKEN}"},
                trust_env=False,
                verify=False,
            ) as http:
                yield Rig(http, port, agent, app, switch)
            done.set()

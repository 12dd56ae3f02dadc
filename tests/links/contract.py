"""The other side of a rig: the real tree in this process, set up by the rig's config, with a fake agent."""

import inspect
import json
import os
import re
from contextlib import asynccontextmanager, closing
from functools import partial

import httpx
import pytest
import trio

from claw.app import App
from claw.app.reloading import configured_accounts
from claw.app.web import WebChatStarter
from claw.attachments.fetcher import Fetcher
from claw.config.load import load_settings
from claw.config.paths import Paths
from claw.core.turns import Permission, TextDelta, ToolActivity
from claw.links.clawmessenger import link as clawmessenger
from claw.links.clawmessenger.rongcloud.connection import Timing
from claw.links.kinds import CHANNEL_KINDS
from claw.links.telegram import link as telegram
from claw.links.telegram import polling
from claw.store.database import Database
from claw.store.store import Store
from tests.fakes.model.roundtable import play, roundtable_request
from tests.fakes.world import FakeAgent, FakeAgents
from tests.links.rigs import OWNER, RIGS

PARAGRAPHS = [f"第{number}段" + "汉字😀" * 40 + "完" for number in range(70)]


def needs(*features):
    """Skip each link whose IM lacks one of these, with its rig's reason."""
    kinds = []
    for kind, rig in RIGS.items():
        skips = [pytest.mark.skip(reason=rig.lacks[each]) for each in features if each in rig.lacks]
        kinds.append(pytest.param(kind, marks=skips))
    return pytest.mark.parametrize("kind", kinds)


class Agent(FakeAgent):
    def __init__(self):
        super().__init__()
        self.go_on = trio.Event()

    async def _act(self, prompt, emit):
        if frame := roundtable_request(prompt):
            return play(frame, "responses")
        match prompt:
            case "long":
                return "\n\n".join(PARAGRAPHS)
            case "draft":
                emit(TextDelta("m", "first words"))
                await self.go_on.wait()
                return "first words and the rest"
            case "build":
                emit(TextDelta("m", "first words"))
                emit(ToolActivity("t", "command", "make", "running"))
                await self.go_on.wait()
                return "first words and the rest"
            case "consent":
                return f"consent was {await self.requests[-1].approve(Permission('command', 'make clean'))}"
        return await super()._act(prompt, emit)


class ToLoopback(httpx.AsyncHTTPTransport):
    """Whatever the address, the request goes to the fake."""

    def __init__(self, url):
        super().__init__(verify=False)
        self._port = httpx.URL(url).port

    async def handle_async_request(self, request):
        request.url = request.url.copy_with(scheme="http", host="127.0.0.1", port=self._port)
        return await super().handle_async_request(request)


async def eventually(probe):
    """Wait until `probe`, which may be async, returns something true."""
    with trio.fail_after(60):
        while True:
            found = probe()
            if found := await found if inspect.isawaitable(found) else found:
                return found
            await trio.sleep(0.01)


class Claw:
    """Its store and its agent's record outlive each `running`."""

    def __init__(self, kind, rig, home, store):
        self.kind, self.rig, self.store, self.agent = kind, rig, store, Agent()
        self.project, self.app = home / "project", None
        self.project.mkdir()
        self._paths = Paths(home / "state" / "claw.json")
        self._paths.config.parent.mkdir()
        self._paths.config.touch(0o600)
        config = rig.config() | {"approvals": "ask"}
        self._paths.config.write_text(json.dumps(config))

    def configure(self, **keys):
        """Set keys of the account, wherever it stands in the config file."""
        config = json.loads(self._paths.config.read_text())
        config.get("channels", {}).get(self.kind, {}).get("work", config).update(keys)
        self._paths.config.write_text(json.dumps(config))

    @property
    def abilities(self):
        [outbox] = self.app.outboxes.values()
        return outbox.abilities

    def hurry(self, monkeypatch):
        """Make the link give up on a silent connection or a missing confirmation within a second or so."""
        match self.kind:
            case "telegram":
                hurried = partial(telegram.TelegramLink, timing=polling.Timing(poll=1, grace=0.5))
                monkeypatch.setattr(telegram, "TelegramLink", hurried)
            case "feishu":
                self.rig.feishu.ping_interval = 0.4
            case "matrix":
                for name, seconds in ("receiving.POLL", 1), ("receiving.GRACE", 0.5), ("api.TIMEOUT", 1):
                    monkeypatch.setattr(f"claw.links.matrix.{name}", seconds)
            case "slack":
                monkeypatch.setattr("claw.links.slack.connection.PING_EVERY", 0.4)
                monkeypatch.setattr("claw.links.slack.connection.PONG_TIMEOUT", 0.8)
            case "discord":
                self.rig.discord.heartbeat_interval = 0.5
            case "wechat":
                self.rig.wechat.poll_seconds = 1
                for name, seconds in ("receiving.POLL", 1), ("receiving.GRACE", 0.5), ("api.TIMEOUT", 1):
                    monkeypatch.setattr(f"claw.links.wechat.{name}", seconds)
            case "dingtalk":
                monkeypatch.setattr("claw.links.dingtalk.connection.PING_EVERY", 0.4)
                monkeypatch.setattr("claw.links.dingtalk.connection.PONG_TIMEOUT", 0.8)
            case "wecom":
                monkeypatch.setattr("claw.links.wecom.connection.PING_EVERY", 0.4)
                monkeypatch.setattr("claw.links.wecom.connection.ANSWER_TIMEOUT", 0.8)
                monkeypatch.setattr("claw.links.wecom.wire.THROTTLE_WAIT", 1)
            case _:
                timing = Timing(ping=0.2, silence=0.8, publish=0.5)
                hurried = partial(clawmessenger.ClawMessengerLink, timing=timing)
                monkeypatch.setattr(clawmessenger, "ClawMessengerLink", hurried)

    @asynccontextmanager
    async def running(self):
        settings = load_settings(self._paths, {"CLAW_CODEX_DIR": str(self.project)}, CHANNEL_KINDS)
        fetcher = self._fetcher()
        self.app = App(settings, self.store, FakeAgents(self.agent), configured_accounts(settings), fetcher)
        done = trio.Event()
        with closing(WebChatStarter(self.app, {"PATH": os.defpath})) as web:
            if settings.starts_with_web:
                self.rig.port = web.start()
            async with trio.open_nursery() as nursery:

                async def serve():
                    await self.app.serve(done.wait)
                    nursery.cancel_scope.cancel()

                nursery.start_soon(serve)
                if fetcher:  # the app serves only a fetcher of its own
                    nursery.start_soon(fetcher.serve)
                await eventually(lambda: not any(link.trouble for link in self.app.links.values()))
                await self.rig.wait_online()
                yield
                done.set()

    async def shows(self, words, chat=OWNER):
        """Wait for a message with these words, and return it."""

        async def find():
            return next((each for each in await self.rig.arrived(chat) if words in each.text), None)

        return await eventually(find)

    async def ask(self, prompt, by=OWNER):
        handle = await self.rig.say(prompt, by)
        await self.shows(f"echo: {prompt}", by)
        return handle

    async def allow(self, question, by=OWNER):
        """Allow an approval once: by its button, or where there is none, by typing its command."""
        if question.buttons:
            return await self.rig.press(question, question.buttons[0], by)
        return await self.rig.say(re.search(r"[/!]allow \w+", question.text)[0], by)

    async def settled(self, chat=OWNER):
        """The chat's texts, once nothing runs and nothing waits to be sent."""
        [account] = self.app.outboxes
        await eventually(lambda: not (self.store.messages.unfinished() or self.store.unsent.count(account)))
        return await self.rig.texts(chat)

    def _fetcher(self):
        """ClawMessenger's files have public addresses, which here lead to the fake."""
        if self.kind not in ("classic", "paired"):
            return None

        async def resolve(host):
            return ["93.184.216.34"]  # only judged; nothing connects to it

        def connect(addresses):
            return httpx.AsyncClient(transport=ToLoopback(self.rig.mock.navi_url), trust_env=False)

        return Fetcher(self._paths, {}, resolve=resolve, connect=connect)


@asynccontextmanager
async def open_claw(kind, home):
    with closing(Database(":memory:")) as database:
        async with RIGS[kind].open() as rig:
            yield Claw(kind, rig, home, Store(database))
        assert not rig.violations

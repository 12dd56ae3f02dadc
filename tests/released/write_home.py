"""Writes `home/` by using the release: `python write_home.py`, run in a checkout of d575a02.

It is kept to say what is in those files. It imports that commit's code and fakes, and works with no other.
"""

import json
import re
import shutil
import sqlite3
import tempfile
import time
from contextlib import asynccontextmanager, closing
from pathlib import Path

import httpx
import trio
from trio.testing import MockClock

from claw.attachments.fetcher import Fetcher
from claw.config.file import update_config
from claw.config.load import load_settings
from claw.config.paths import Paths
from claw.config.profiles import Profile, ProfileFile, default_profiles
from claw.core.files import Attachment
from claw.core.keys import ChatKey, MessageRef
from claw.core.link import SendLater
from claw.core.outbound import AppResponse, Button, Ended, JoinRoom, Question, Scene, Settled, Text
from claw.core.roundtable import Speaker
from claw.core.turns import Permission, TokenUsage, ToolActivity
from claw.store.store import open_store
from tests.chat.table import ROUND, START, Debater
from tests.e2e import harness
from tests.e2e.test_channels import FeishuBot, TelegramBot
from tests.fakes.feishu import open_feishu
from tests.fakes.telegram import open_telegram
from tests.fakes.world import FakeLink, open_world

OUTPUT = Path(__file__).with_name("home")
PAIR = re.compile(r"/pair [A-Z0-9-]+")


async def use_the_command(scratch):
    """Set three accounts up and pair with them, and chat there and on the web page."""
    async with harness.open_world(scratch) as world, open_telegram() as telegram, open_feishu() as feishu:
        node = world.node(registered=False)
        setup = await node.cli("setup", "--server", world.im.server_url)
        bots = TelegramBot(node, telegram, "work"), FeishuBot(node, feishu, "team")
        codes = [PAIR.search((await bot.add()).output)[0] for bot in bots]
        configure(node)
        await node.start()
        link = await node.until(lambda: node.service.link, "a sign-in link")
        await node.until(lambda: node.service.output.count("link connected") == 4, "all links")
        await node.chat().ask(PAIR.search(setup.output)[0])
        await node.chat().ask("/route direct")
        await node.chat().ask("the fruit is kiwi")
        for bot, code in zip(bots, codes, strict=True):
            await bot.ask(code, expect="Paired")
        await bots[0].ask("/project 商店", expect="商店")
        await bots[0].ask("the fruit is plum", expect="plum")
        facts = await use_the_page(link)
        facts["unused_code"] = PAIR.search((await node.cli("pair", "telegram:work")).output)[0]
        assert await node.stop() == 0
    replacements = {
        node.config["token"]: "the-nodes-token",  # which holds an address
        world.im.server_url: "https://im.invalid",
        telegram.url: "https://telegram.invalid",
        feishu.url: "https://feishu.invalid",
        str(node.home): "/home/user",
    }
    return node, facts, replacements


def configure(node):
    for name in ("work", "shop"):
        (node.home / name).mkdir()
    channels = node.config["channels"]
    channels["telegram"]["work"] |= {"routingMode": "direct", "externalCodingProfile": "parrot"}
    channels["web"] = {"routingMode": "direct", "externalCodingProfile": "polly"}
    settings = {
        "codexDir": str(node.home / "work"),
        "projects": {"商店": {"folder": str(node.home / "shop"), "model": "big"}},
    }
    settings |= {"externalCodingProfile": "parrot", "approvals": "ask", "maxConcurrent": 3, "webPort": 0}
    update_config(node.config_file, settings | {"channels": channels, "aKeyOfTheUsers": ["kept"]})
    parrot = Profile(
        name="parrot", aliases=("polly",), enabled=True, command="cat", stdin_template="{prompt}"
    )
    live = Profile(name="live", type="acp", command="absent", args=("acp",), allow=("shell",), delegate=False)
    ProfileFile(Paths(node.config_file).profiles).save([*default_profiles(), parrot, live])


async def use_the_page(link):
    site, _, code = link.partition("/#code=")
    async with httpx.AsyncClient(base_url=site, trust_env=False) as http:
        secret = (await http.post("/api/sign-in", json={"code": code})).json()["secret"]
        http.headers["authorization"] = f"Bearer {secret}"
        chat = "/api/chats/" + (await http.post("/api/chats", json={})).json()["id"]
        upload = (await http.post(f"{chat}/files", params={"name": "list.txt"}, content=b"pears\n")).json()
        await http.post(
            f"{chat}/messages", json={"id": "w1", "text": "the fruit is **fig**", "files": [upload]}
        )
        await http.patch(chat, json={"title": "水果"})
        while len(entries := (await http.get(f"{chat}/entries")).json()["entries"]) < 2:  # noqa: ASYNC110
            await trio.sleep(0.1)
        return {"web_secret": secret, "web_entries": entries}


class Agent(Debater):
    """It sits at roundtables, and asks for an approval when told to."""

    async def run_turn(self, request, emit):
        if request.prompt == "ask":
            await request.approve(Permission("command", "make clean"))
        return await super().run_turn(request, emit)


class Link(FakeLink):
    """It confirms nothing that is sent to erin."""

    async def send(self, chat, item):
        if chat.peer == "erin":
            raise SendLater(after=3600)
        await super().send(chat, item)


@asynccontextmanager
async def download(handle):
    async def chunks():
        yield b"held for later\n"

    yield chunks()


async def use_the_app(settings, store):
    """Leave work of every kind open in the account "im", and return the store as a crash would leave it."""
    (settings.workspace.folder / "report.txt").write_text("figures\n")
    options = {name: getattr(settings, name) for name in ("workspace", "projects", "approvals")}
    options |= {"allow": ("alice", "bob", "carol", "dave", "erin"), "max_concurrent": 3}
    files, link = Fetcher(settings.paths, {"im": download}), Link(buttons=True)
    async with open_world(store=store, agent=Agent(), link=link, files=files, **options) as world:
        for text in ("first", "/new", "second", "/project 商店", "in the shop"):
            await world.ask(text, sender="bob")
        await world.ask("", sender="bob", attachments=(Attachment("notes.txt", handle="h"),))
        await world.ask("你好", sender="bob", group="team")
        for text in (START, "mind Windows"):
            await world.ask(text, sender="carol", wait=ROUND)
        for text in (START, "/finish"):
            await world.ask(text, sender="dave", wait=ROUND)
        for text in ("owed", "/get report.txt"):
            await world.ask(text, sender="erin")
        for item in other_unsent_items():
            world.app.outboxes["im"].post(ChatKey("im", "private", "erin"), item)
        link.port.remember("cursor", "42")
        for text in ("ask", "queued behind it"):
            await world.ask(text)
        return dump(store.database.location), link.sent


def other_unsent_items():
    ref, step = MessageRef("m0", "erin", 1.5), ToolActivity("c1", "command", "make", "done", "ok")
    return [
        Text("a view", ref, scene=Scene("contribution", 1, (Speaker("Codex", "critic"),))),
        Ended(ref, "answered", "done", (step,), TokenUsage(10, 5)),
        AppResponse("context", "ok", "t1", ("t1",), facts=(("Model", "big"),)),
        Question("q1", "May I?", (Button("Allow", "/allow q1", "once"),)),
        Settled("q1", "May I?", "Allowed."),
        JoinRoom("room"),
        Text("long " * 900),  # so long that it is stored before it is split
    ]


def dump(location):
    """SQL that makes the store again. Its times and JSON are written so that a person can read them."""

    def readable(blob):
        return "CAST('{}' AS BLOB)".format(bytes.fromhex(blob[1]).decode().replace("'", "''"))

    with closing(sqlite3.connect(location)) as connection:
        [version] = connection.execute("PRAGMA user_version").fetchone()
        lines = [f"PRAGMA user_version = {version};", *connection.iterdump(), ""]
    sql = re.sub(r"\d\.\d+e\+09", lambda number: repr(float(number[0])), "\n".join(lines))
    return re.sub(r"\bX'([0-9A-F]+)'", readable, sql)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        node, facts, replacements = trio.run(use_the_command, Path(scratch))
        settings = load_settings(paths := Paths(node.config_file), {"HOME": str(node.home)})
        with open_store(paths.store) as store:
            sql, sent = trio.run(
                use_the_app, settings, store, clock=MockClock(rate=1, autojump_threshold=0.1)
            )
        questions = {chat.peer: item for chat, item in sent if isinstance(item, Question)}
        facts |= {"written_at": int(time.time()), "approval": questions["alice"].id}
        facts["roundtable_buttons"] = [button.command for button in questions["carol"].buttons]
        texts = {"store.sql": sql, "facts.json": json.dumps(facts, indent=2, ensure_ascii=False) + "\n"}
        for path in (paths.config, paths.profiles, *filter(Path.is_file, paths.attachments.rglob("*"))):
            texts[path.relative_to(paths.config.parent)] = path.read_text()
    shutil.rmtree(OUTPUT, ignore_errors=True)
    for name, text in texts.items():
        for old, new in replacements.items():
            text = text.replace(old, new)
        (OUTPUT / name).parent.mkdir(parents=True, exist_ok=True)
        (OUTPUT / name).write_text(text)


if __name__ == "__main__":
    main()

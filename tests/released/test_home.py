"""The config, profiles, store and attachments that the release wrote are all there, and still work.

write_home.py says what happened before they were copied.
"""

import json
import re
import sqlite3
import time
from contextlib import asynccontextmanager, closing
from pathlib import Path

import httpx
import pytest
import trio

from claw.config.paths import Paths
from claw.config.profiles import ProfileFile
from claw.config.settings import Project, Workflow
from claw.core.inbound import Message
from claw.core.keys import ChatKey, MessageRef
from claw.core.outbound import AppResponse, Button, Ended, File, JoinRoom, Question, Scene, Settled, Text
from claw.core.roundtable import Speaker
from claw.core.turns import TokenUsage, ToolActivity, Workspace
from claw.store.database import Database
from claw.store.store import Store
from claw.texts import Say
from tests.e2e import harness
from tests.fakes.feishu import open_feishu
from tests.fakes.roundtable import ROUND, Debater, StagedFiles
from tests.fakes.telegram import ALICE, BOB, open_telegram
from tests.phrases import says
from tests.released.world import FakeLink, open_world

WRITTEN = Path(__file__).with_name("home")
WRITTEN_AT = json.loads((WRITTEN / "facts.json").read_bytes())["written_at"]
YEAR = 365 * 86400


class Home:
    """A copy of the files, as if they had been written just now in `folder`."""

    def __init__(self, folder, replacements=()):
        self.folder, self.paths = folder, Paths(folder / ".config/codex/clawmessenger.json")
        self._replacements = {"/home/user": str(folder), **dict(replacements)}
        self._seconds_since = int(time.time()) - WRITTEN_AT
        for name in ("work", "shop"):
            (folder / name).mkdir()
        for path in filter(Path.is_file, WRITTEN.rglob("*")):
            copy = self.paths.config.parent / path.relative_to(WRITTEN)
            copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            copy.touch(0o600)
            copy.write_text(self._read(path), encoding="utf-8")
        self.facts = json.loads(self._read(WRITTEN / "facts.json"))
        self.paths.store.touch(0o600)
        with closing(sqlite3.connect(self.paths.store)) as connection:
            connection.executescript(f"PRAGMA synchronous = OFF; {self._read(WRITTEN / 'store.sql')}")

    def _read(self, path):
        text = re.sub(r"\b(\d{10})(\d{3})?\b", self._move_time, path.read_text(encoding="utf-8"))
        for old, new in self._replacements.items():
            text = text.replace(old, new)
        return text

    def _move_time(self, number):
        """Unix seconds or milliseconds. Any other number is far from the time of writing."""
        seconds = int(number[1])
        return f"{seconds + self._seconds_since * (abs(seconds - WRITTEN_AT) < YEAR)}{number[2] or ''}"


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


@asynccontextmanager
async def restarted(home):
    """The app on that store, once it has sent what it owed."""
    options = {
        "workspace": Workspace(home.folder / "work"),
        "projects": (Project("商店", Workspace(home.folder / "shop"), "big", workflow=Workflow(undo=False)),),
        "allow": ("alice", "bob", "carol", "dave", "erin"),
        "files": StagedFiles(home.folder / "staged"),
        "workflow": Workflow(undo=False),  # the mock clock would not wait for git
    }
    with closing(Database(str(home.paths.store))) as database:
        link = FakeLink(buttons=True)
        async with open_world(store=Store(database), link=link, agent=Debater(), **options) as world:
            await until(lambda: len(sent_to(world, "erin")) == 9 and len(sent_to(world, "alice")) == 3)
            yield world


async def until(holds):
    """The mock clock does not wait for claw's threads, so this has no deadline of its own."""
    while not holds():  # noqa: ASYNC110
        await trio.sleep(0.001)


def sent_to(world, peer):
    return [item for chat, item in world.link.sent if chat.peer == peer]


async def test_unsent_items_of_every_kind_arrive_in_order(home, autojump_clock):
    [report] = home.paths.attachments.glob("out/*/report.txt")
    ref, step = MessageRef("m0", "erin", 1.5), ToolActivity("c1", "command", "make", "done", "ok")
    async with restarted(home) as world:
        assert sent_to(world, "erin") == [
            Text("echo: owed"),
            File(str(report), "report.txt", "text/plain", 8),
            Text("a view", ref, scene=Scene("contribution", 1, (Speaker("Codex", "critic"),))),
            Ended(ref, "answered", "done", (step,), TokenUsage(10, 5)),
            AppResponse("context", "ok", "t1", ("t1",), facts=(("Model", "big"),)),
            Question("q1", "May I?", (Button("Allow", "/allow q1", "once"),)),
            Settled("q1", "May I?", "Allowed."),
            JoinRoom("room"),
            Text("long " * 900),
        ]
        assert world.link.port.recall("cursor") == "42"


async def test_open_work_is_reported_and_never_run_and_its_question_is_closed(home, autojump_clock):
    async with restarted(home) as world:
        [settled] = (item for item in sent_to(world, "alice") if isinstance(item, Settled))
        assert settled.id == home.facts["approval"] and says(settled.outcome, Say.OUTCOME_RESTARTED)
        assert [says(text, Say.RESTARTED) for text in world.link.texts("alice")] == [True, True]
        chat = ChatKey("im", "private", "alice")
        await world.push(Message(chat=chat, ref=MessageRef("m22", "alice", time.time()), text="again"))
        assert await world.ask("next") == ["echo: next"]
        assert world.agent.prompts == ["next"]
        assert [world.states()[number] for number in ("m21", "m22", "m23")] == ["answered", *["unknown"] * 2]


async def test_a_chat_keeps_its_project_threads_held_file_and_language(home, autojump_clock):
    [held] = home.paths.attachments.glob("in/*/notes.txt")
    async with restarted(home) as world:
        for text in ("read it", "/project default", "go on", "/switch 0a1-thread", "and here"):
            await world.ask(text, sender="bob")
        assert [(each.workspace.folder.name, each.thread, each.model) for each in world.agent.requests] == [
            ("shop", "0a3-thread", "big"),
            ("work", "0a2-thread", None),
            ("work", "0a1-thread", None),
        ]
        assert [str(held) in prompt for prompt in world.agent.prompts] == [True, False, False]
        assert says(*await world.ask("/new", sender="bob", group="team"), Say.NEW_THREAD, "zh")


async def test_an_open_roundtable_resumes_and_ends_in_minutes(home, autojump_clock):
    async with restarted(home) as world:
        go_on, _ = home.facts["roundtable_buttons"]
        await world.ask(go_on, sender="carol", pressed=True, wait=ROUND)
        assert "Split it?" in world.agent.prompts[0] and "mind Windows" in world.agent.prompts[0]
        scenes = [item.scene for item in sent_to(world, "carol") if isinstance(item, Text) and item.scene]
        assert (scenes[-1].kind, scenes[-1].round) == ("checkpoint", 2)
        await world.ask("/finish", sender="carol", wait=ROUND)
        assert any(isinstance(item, File) for item in sent_to(world, "carol"))


async def test_the_minutes_of_a_finished_roundtable_reach_the_next_prompt(home, autojump_clock):
    async with restarted(home) as world:
        await world.ask("now implement it", sender="dave")
        assert "Use two files." in world.agent.prompts[0]


def test_the_profiles_are_read_and_saved_unchanged(home):
    profiles = ProfileFile(home.paths.profiles)
    assert [each.name for each in profiles.all()] == ["claude", "codex", "opencode", "parrot", "live"]
    assert [each.aliases for each in profiles.enabled()] == [("polly",)] and profiles.trouble is None
    profiles.save(profiles.all())
    assert profiles.path.read_bytes() == (WRITTEN / profiles.path.name).read_bytes()


async def test_the_command_serves_every_account_as_before(tmp_path):
    """The profile `parrot` is `cat`, so an answer shows the history that its prompt was given."""
    async with (
        harness.open_world(tmp_path) as world,
        open_telegram(next_update_id=500_004, first_message_id=100) as telegram,
        open_feishu() as feishu,
    ):
        node = world.node(registered=False, env={"CLAW_CODEX_BIN": str(tmp_path / "absent")})
        fakes = {
            "the-nodes-token": world.im.add_user("codex_100001"),
            "https://im.invalid": world.im.server_url,
            "https://telegram.invalid": telegram.url,
            "https://feishu.invalid": feishu.url,
        }
        home = Home(node.home, fakes)
        config = node.config

        # Without the stored cursors, these two would be skipped as the backlog of a first connection.
        await (chat := node.chat()).say("which fruit?")
        telegram.say("which fruit?")
        link = await node.start_web()
        assert "the fruit is kiwi" in await chat.reply()
        await telegram.until(lambda: "the fruit is plum" in str(telegram.texts(ALICE)), harness.TIMEOUT)
        assert str(home.folder / "shop") in str(telegram.texts(ALICE))
        telegram.say(home.facts["unused_code"], sender=BOB)
        await telegram.until(lambda: telegram.texts(BOB), harness.TIMEOUT)
        await check_the_web_chat(link.partition("/#")[0], home.facts)
        await node.until(lambda: node.service.output.count("link connected") == 4, "every link")
        assert await node.stop() == 0

    assert node.config == config
    with closing(Database(str(home.paths.store))) as database:
        paired = database.read("SELECT account, user FROM pairings ORDER BY number")
    assert paired == [
        ("clawmessenger", "alice"),
        ("telegram:work", str(ALICE)),
        ("feishu:team", "ou_alice"),
        ("telegram:work", str(BOB)),
    ]


async def check_the_web_chat(site, facts):
    signed_in = {"authorization": f"Bearer {facts['web_secret']}"}
    async with httpx.AsyncClient(base_url=site, headers=signed_in, trust_env=False, timeout=None) as http:
        [chat] = (await http.get("/api/chats")).json()["chats"]
        assert chat["title"] == "水果"
        url = f"/api/chats/{chat['id']}"
        entries = (await http.get(f"{url}/entries")).json()["entries"]
        for entry, written in zip(entries, facts["web_entries"], strict=True):
            assert entry | written == entry
        assert (await http.get(f"{url}/files/{entries[0]['files'][0]['id']}")).content == b"pears\n"
        await http.post(f"{url}/messages", json={"id": "w2", "text": "which fruit?"})
        with trio.fail_after(harness.TIMEOUT):
            while len(entries := (await http.get(f"{url}/entries")).json()["entries"]) < 4:  # noqa: ASYNC110
                await trio.sleep(0.02)
        assert "the fruit is **fig**" in entries[-1]["text"]

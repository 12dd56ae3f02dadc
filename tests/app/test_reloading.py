"""Changes of the config file under a running app."""

import json
from contextlib import asynccontextmanager
from functools import partial
from itertools import count
from types import SimpleNamespace

import pytest
import trio

from claw.app import Account, App, reloading
from claw.chat.access import Policy
from claw.config.load import load_settings
from claw.config.paths import Paths
from claw.config.settings import CLAWMESSENGER
from claw.core.inbound import Message
from claw.core.keys import ChatKey, MessageRef
from claw.core.turns import BUILTIN
from claw.discussion.seat import AgentThread
from claw.links.kinds import CHANNEL_KINDS, bot_of
from claw.texts import Say
from tests.fakes.world import EPOCH, FakeAgent, FakeAgents, FakeLink, memory_store
from tests.outside_tmp import folder_outside_tmp

BOT = "telegram:main"
TOKEN, RENEWED, OTHER_BOT = (
    f"{bot}:{letter * 35}" for bot, letter in ((111111, "a"), (111111, "b"), (222222, "c"))
)


@pytest.fixture
def home():
    with folder_outside_tmp() as folder:
        for name in ("code", "shop", "config"):
            (folder / name).mkdir()
        yield folder


def channels(token=TOKEN, **keys):
    return {"telegram": {"main": {"token": token, "allowFrom": ["1", "2"], **keys}}}


class Rig(SimpleNamespace):
    def write(self, **keys):
        self.keys |= keys
        self.file.write_text(json.dumps(self.keys))

    async def edit(self, **keys):
        self.write(**keys)
        await trio.sleep(2)

    @property
    def link(self):
        return self.app.accounts.by_name[BOT].link

    def texts(self, user="1"):
        return [text for link in self.links for text in link.texts(user)]

    async def say(self, text, user="1"):
        ref = MessageRef(f"m{next(self.ids)}", user, EPOCH)
        await self.app.links[BOT].hand_on(Message(chat=ChatKey(BOT, "private", user), ref=ref, text=text))
        await trio.sleep(1)


@pytest.fixture
def running(home, monkeypatch):
    return partial(_running, home, monkeypatch)


@asynccontextmanager
async def _running(home, monkeypatch, **keys):
    rig = Rig(file=home / "config/claw.json", keys={}, links=[], ids=count(), agent=FakeAgent())

    def accounts(settings):
        made = {each.account: Account(FakeLink(), Policy(each.allow_from)) for each in settings.channels}
        if (node := settings.clawmessenger).token:
            made[CLAWMESSENGER] = Account(FakeLink(), Policy(node.allow_from))
        rig.links += [account.link for account in made.values()]
        return made

    monkeypatch.setattr(reloading, "configured_accounts", accounts)
    rig.write(**{"codexDir": str(home / "code"), "undo": False, "channels": channels()} | keys)
    settings, rig.store = load_settings(Paths(rig.file), {}, CHANNEL_KINDS), memory_store()
    rig.store.accounts.settle({each.account: bot_of(each) for each in settings.channels})
    rig.app = App(settings, rig.store, FakeAgents(rig.agent), accounts(settings))
    rig.reloader = reloading.Reloader(rig.app, {})

    async def look():
        while True:
            rig.reloader.look()
            await trio.sleep(1)

    async with trio.open_nursery() as nursery:
        for task in (partial(rig.app.serve, trio.sleep_forever), rig.reloader.serve, look):
            nursery.start_soon(task)
        await trio.sleep(1.5)
        yield rig
        nursery.cancel_scope.cancel()


async def test_projects_models_users_and_language_apply_within_two_seconds(running, home, autojump_clock):
    async with running() as rig:
        link = rig.link
        await rig.say("before")
        await rig.edit(
            projects={"shop": str(home / "shop")},
            model="m2",
            lang="zh",
            channels=channels(allowFrom=["1", "3"]),
        )
        await rig.say("/project shop")
        for user in "123":
            await rig.say(f"from {user}", user)
        assert rig.agent.prompts == ["before", "from 1", "from 3"]
        assert (rig.agent.requests[1].workspace.folder, rig.agent.requests[1].model) == (home / "shop", "m2")
        assert rig.texts()[1].startswith("本会话已切换到")
        assert (rig.link, len(link.connections)) == (link, 1)


async def test_limits_apply_to_a_chat_that_is_busy(running, autojump_clock):
    async with running(maxConcurrent=1) as rig:
        await rig.say("hang")
        await rig.say("hang too", "2")
        assert len(rig.agent.running) == 1
        await rig.edit(maxConcurrent=2, maxQueuedPerChat=1)
        assert len(rig.agent.running) == 2
        await rig.say("waits")
        await rig.say("too many")
        assert rig.texts()[-1] == Say.QUEUE_FULL.text("en", limit=1)


@pytest.mark.parametrize("waits_for", ["its chat", "a slot"])
async def test_a_running_turn_finishes_and_a_waiting_one_has_the_narrower_right(
    running, waits_for, autojump_clock
):
    async with running(access="develop", maxConcurrent=1) as rig:
        await rig.say("sleep 60")
        await rig.say("waiting", "1" if waits_for == "its chat" else "2")
        await rig.edit(access="read")
        await trio.sleep(60)
        assert [request.workspace.level for request in rig.agent.requests] == ["develop", "read"]
        assert "echo: sleep 60" in rig.texts()


@pytest.mark.parametrize("loss", ["user", "project", "allowProjects", "folder"])
async def test_waiting_work_that_has_lost_its_right_does_not_run(running, home, loss, autojump_clock):
    async with running(projects={"shop": str(home / "shop")}, maxConcurrent=1) as rig:
        await rig.say("/project default" if loss == "folder" else "/project shop", "2")
        await rig.say("sleep 60")
        await rig.say("waiting", "2")
        change, why = {
            "user": ({"channels": channels(allowFrom=["1"])}, Say.SENDER_REVOKED),
            "project": ({"projects": {}}, Say.PROJECT_MISSING),
            "allowProjects": ({"channels": channels(allowProjects=["default"])}, Say.PROJECT_MISSING),
            "folder": ({"codexDir": str(home / "shop")}, Say.SETTINGS_NARROWED),
        }[loss]
        await rig.edit(**change)
        await trio.sleep(60)
        assert rig.agent.prompts == ["sleep 60"]
        assert rig.texts("2")[-1] == Say.NOT_RUN.text("en", why=why.english)


async def test_a_renewed_token_reconnects_and_the_running_turns_answer_takes_the_new_link(
    running, autojump_clock
):
    async with running() as rig:
        old = rig.link
        await rig.say("sleep 60")
        await rig.edit(channels=channels(RENEWED))
        await trio.sleep(60)
        assert (old.texts(), rig.link.texts()) == ([], ["echo: sleep 60"])


async def test_a_removed_account_obeys_nobody_and_gets_its_replies_when_it_is_back(running, autojump_clock):
    async with running() as rig:
        rig.store.access.pair(BOT, "3")
        await rig.say("sleep 60", "3")
        await rig.say("waiting", "3")
        await rig.edit(channels={})
        assert (rig.app.links, rig.app.router.busy_accounts) == ({}, {BOT})
        await trio.sleep(60)
        await rig.edit(channels=channels())
        await rig.say("again", "3")
        assert rig.agent.prompts == ["sleep 60", "again"]
        assert rig.link.texts()[0] == "echo: sleep 60"


async def test_another_bot_under_the_same_name_gets_nothing_and_erases_nothing(running, autojump_clock):
    async with running(
        channels={"telegram": channels()["telegram"] | {"b": {"token": f"3{TOKEN}", "allowFrom": ["9"]}}}
    ) as rig:
        rig.store.access.pair(BOT, "3")
        await rig.say("hello", "3")
        first = rig.keys["channels"]
        await rig.edit(channels={"telegram": first["telegram"] | channels(OTHER_BOT)["telegram"]})
        await trio.sleep(30)
        assert list(rig.app.links) == ["telegram:b"]
        assert rig.reloader.problems == [Say.ACCOUNT_ON_HOLD.text("en", account=BOT)]
        assert rig.texts("9") == [Say.ACCOUNT_ON_HOLD.text("en", account=f"`{BOT}`")]
        await rig.edit(channels=first)
        await rig.say("still paired", "3")
        assert rig.agent.requests[-1].thread == "0a1-thread"
        assert rig.reloader.problems == []


async def test_a_node_on_another_server_waits_until_a_person_vouches_for_its_users(running, autojump_clock):
    first, second = "http://127.0.0.1:9/one", "http://127.0.0.1:9/two"
    async with running(token="a", accountId="node-a", serverUrl=first) as rig:
        await rig.edit(token="b", accountId="node-b")
        assert CLAWMESSENGER in rig.app.links
        await rig.edit(serverUrl=second)
        await trio.sleep(30)
        assert CLAWMESSENGER not in rig.app.links
        assert rig.reloader.problems == [Say.NODE_ON_HOLD.text("en", account=CLAWMESSENGER)]
        assert rig.texts() == [Say.NODE_ON_HOLD.text("en", account=f"`{CLAWMESSENGER}`")]
        rig.reloader.request()
        await trio.sleep(1)
        assert (CLAWMESSENGER in rig.app.links, rig.reloader.problems) == (True, [])
        await rig.edit(token="")
        await rig.edit(token="a", serverUrl=first)
        assert CLAWMESSENGER not in rig.app.links


async def test_a_found_repository_keeps_its_chat_when_it_is_named_and_not_when_that_is_removed(
    running, home, autojump_clock
):
    (one := home / "shop/one").joinpath(".git").mkdir(parents=True)
    async with running(projectRoots=[str(home / "shop")], access="read", maxAccess="edit") as rig:
        for text in "/project one", "/access edit", "first":
            await rig.say(text)
        await rig.edit(projects={"first": str(one)})
        await rig.say("second")
        request = rig.agent.requests[1]
        assert (request.thread, request.workspace.level) == ("0a1-thread", "edit")
        assert request.workspace.folder == one
        await rig.edit(projects={})
        await rig.say("third")
        assert rig.texts()[-1] == Say.NOT_RUN.text("en", why=Say.PROJECT_MISSING.english)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"access": "read",}', "not valid JSON"),
        ('{"maxConcurrent": "many"}', "maxConcurrent"),
        ('{"acess": "read"}', "Write access"),
        ('{"routingMode": "direct", "externalCodingProfile": "nobody"}', "nobody"),
        ("", "empty or gone"),
        (None, "empty or gone"),
    ],
)
async def test_a_broken_file_keeps_the_last_good_settings_and_the_owner_is_told_once(
    running, content, cause, autojump_clock
):
    async with running(access="read") as rig:
        rig.file.unlink() if content is None else rig.file.write_text(content)
        await trio.sleep(60)
        [notice], [problem] = rig.texts(), rig.reloader.problems
        assert notice.startswith(Say.CONFIG_BROKEN.english)
        assert cause in notice
        assert cause in problem
        await rig.say("hello", "2")
        assert rig.agent.requests[0].workspace.level == "read"
        await rig.edit()
        assert (rig.texts()[1:], rig.reloader.problems) == ([Say.CONFIG_MENDED.english], [])


async def test_a_fault_that_is_cured_outside_the_file_needs_no_second_save(running, home, autojump_clock):
    async with running() as rig:
        await rig.edit(projects={"new": str(home / "new")})
        assert rig.reloader.problems
        (home / "new").mkdir()
        await trio.sleep(reloading.RETRY_EVERY + 1)
        assert [project.name for project in rig.app.services.settings.projects] == ["new"]


@pytest.mark.parametrize("way", ["project", "extra folder", "link", "repository", "full"])
async def test_a_file_that_an_agent_could_write_waits_for_a_person(running, home, way, autojump_clock):
    if way == "link":  # from a folder that is safe, through the project, to another that is safe
        (home / "code/link").symlink_to(home / "shop")
        (home / "config/claw.json").symlink_to(home / "code/link/real.json")
    if way == "repository":
        (home / "config/.git").mkdir()
    keys = {
        "project": {"codexDir": str(home)},
        "extra folder": {"additionalDirs": [str(home / "config")]},
        "repository": {"projectRoots": [str(home)]},
        "full": {"maxAccess": "full", "allowDangerFullAccess": True},
    }.get(way, {})
    async with running(**keys) as rig:
        assert not rig.reloader.state["waitsForReload"]
        await rig.edit(channels=channels(allowFrom=["1", "*"]))
        await trio.sleep(3 * reloading.REMIND_AFTER)
        assert rig.texts() == [Say.CONFIG_WAITS.english]
        assert not rig.app.services.roster_of(BOT).allows("3")
        assert rig.reloader.state["waitsForReload"]
        rig.reloader.request()
        await trio.sleep(1)
        assert rig.app.services.roster_of(BOT).allows("3")
        await rig.edit(model="planted")
        assert rig.app.services.settings.model is None


async def test_a_change_that_exposes_the_file_is_the_last_one_applied(running, home, autojump_clock):
    async with running() as rig:
        await rig.edit(projects={"all": str(home)})
        await rig.edit(projects={}, model="planted")
        assert (len(rig.app.services.settings.projects), rig.app.services.settings.model) == (1, None)


async def test_a_repository_that_is_found_later_can_expose_the_file(running, home, autojump_clock):
    async with running(projectRoots=[str(home)]) as rig:
        (home / "config/.git").mkdir()
        await rig.say("/project config")
        await rig.edit(model="planted")
        assert rig.app.services.settings.model is None


async def test_a_removed_users_waiting_command_does_not_run(running, home, autojump_clock):
    async with running(projects={"shop": str(home / "shop")}) as rig:
        await rig.say("sleep 60", "2")
        await rig.say("/project shop", "2")
        await rig.edit(channels=channels(allowFrom=["1"]))
        await trio.sleep(60)
        assert rig.texts("2")[-1] == Say.NOT_RUN.text("en", why=Say.SENDER_REVOKED.english)


async def test_a_discussions_waiting_turn_has_the_narrower_right(running, nursery, autojump_clock):
    async with running(discussionAccess="full", maxConcurrent=1) as rig:
        await rig.say("sleep 60")
        seat = rig.app.discussions.router._seats.make("node")
        nursery.start_soon(seat.ask, "speak", AgentThread())
        await rig.edit(discussionAccess="none")
        await trio.sleep(60)
        request = rig.agent.requests[-1]
        assert (seat.toolless, request.toolless, request.workspace.sandbox) == (False, True, "read-only")


async def test_what_claw_has_saved_itself_is_no_change(running, home, autojump_clock):
    async with running(codexDir=str(home)) as rig:
        routings = rig.app.services.routings
        routings.set(BOT, routings.of(BOT))
        await trio.sleep(2)
        assert not rig.reloader.state["waitsForReload"]
        assert rig.app.pool.agents.main == BUILTIN

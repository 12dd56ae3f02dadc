"""All that names a profile follows its rename, and no work reaches another agent."""

import json

import msgspec
import pytest
import trio
from msgspec.structs import replace

from claw.agents.registry import Registry
from claw.app import App
from claw.config.profiles import Profile, ProfileFile, enabled_profile, named_profile, parse_profiles
from claw.config.settings import Project
from claw.core.keys import ChatKey
from claw.core.roundtable import SeatSpec
from claw.core.turns import Workspace
from claw.discussion.local.record import new_record
from claw.store.chats import ModelPick
from claw.store.hooks import Hook, HookTask
from claw.store.plans import SavedPlan
from claw.store.roundtables import OpenRoundtable
from claw.store.schedules import Schedule, Timing
from claw.store.store import open_store
from claw.store.usage import Spent
from claw.web.entries import key_of
from tests.fakes.world import FakeAgent, FakeAgents
from tests.web.rig import eventually, open_rig, settings_in
from tests.web.routes.test_profiles import change
from tests.web.routes.test_settings import MINE, WEB_ROUTING, routing, save

CHAT = ChatKey("web", "private", "chat")
NEW = '新的 "name"'
RENAMED = Profile(name=NEW, command="echo", enabled=True, former_names=("mine",))


@pytest.fixture
def store(tmp_path):
    with open_store(tmp_path / "store.db") as store:
        yield store


@pytest.fixture
def file(tmp_path):
    return ProfileFile(tmp_path / "external_coding_tools.json")


def test_a_start_after_a_crash_moves_all_that_is_stored(store, tmp_path, file):
    text = 'a task that says "agent":"mine"'
    where = {"project": "", "project_label": "", "agent": "mine"}
    store.chats.set_overrides(CHAT, "direct", "mine")
    for thread, agent in ("t1", "mine"), ("of a removed profile", NEW), ("t2", "other"):
        store.chats.count_turn(CHAT, thread, "", agent)
        store.chats.set_model_pick(CHAT, agent, ModelPick(thread))
    store.plans.save(CHAT, SavedPlan("", "mine", "t1", "code"))
    store.usage.add_today(CHAT, "mine", Spent(1))
    timing = Timing("UTC", "* * * * *")
    store.schedules.save(
        Schedule(id="s", chat=CHAT, text=text, timing=timing, state="paused", since=0, **where)
    )
    store.hooks.add(
        Hook(name="h", chat=CHAT, since=0, secret="", task=HookTask(prompt="", level="read", **where))
    )
    record = new_record("topic", [SeatSpec("mine"), SeatSpec("other")], ["a", "b"], "en", 1)
    store.roundtables.put(CHAT, OpenRoundtable("", 0, saved=msgspec.json.encode(record)))

    file.save([RENAMED])  # all that a rename had done by the crash
    App(settings_in(tmp_path), store, FakeAgents(FakeAgent()), {})

    assert store.chats.overrides(CHAT).coder == store.plans.of(CHAT).agent == NEW
    assert store.chats.current_threads(CHAT) == {NEW: "t1", "other": "t2"}
    assert store.chats.model_pick(CHAT, NEW).model == "t1" and list(store.usage.today(CHAT)) == [NEW]
    assert (store.schedules.find("s").agent, store.schedules.find("s").text) == (NEW, text)
    assert store.hooks.named("h").task.agent == NEW
    seats = json.loads(store.roundtables.of(CHAT).saved)["members"]
    assert [seat["agent"] for seat in seats] == [NEW, "other"]


async def test_a_queued_task_follows_and_the_old_name_is_not_given_away_before_it_ends(store, tmp_path):
    class Slow(FakeAgent):
        async def _act(self, prompt, emit):
            await released.wait()
            return "done"

    released, agent, renamed = trio.Event(), Slow(), FakeAgent()
    async with open_rig(store, tmp_path, mine=agent, ours=renamed) as rig:
        await save(rig, MINE)
        chat = await rig.new_chat()
        store.chats.set_overrides(key_of(chat), "direct", "mine")
        await rig.say(chat, "1", "first")
        await eventually(lambda: agent.running)
        await rig.say(chat, "2", "next")
        await change(rig, {}, {"name": "ours"})
        store.chats.count_turn(key_of(chat), "0a1-thread", "", "mine")  # as a turn that starts late does
        another = {"name": "mine", "command": "cat"}
        assert (await change(rig, {}, another, None)).json()["field"] == "name"
        assert (await change(rig, {}, {"former_names": []}, "ours")).json()["field"] == "former_names"
        released.set()
        await eventually(lambda: renamed.requests)
        assert [(each.prompt, each.thread) for each in renamed.requests] == [("next", "0a1-thread")]
        await eventually(lambda: not rig.app.services.renames.is_held("mine"))
        assert (await change(rig, {}, another, None)).status_code == 200
        assert store.chats.current_threads(key_of(chat)) == {"ours": "0a1-thread"}
        assert not any(each.former_names for each in rig.app.services.profiles.all())


async def test_a_plain_put_renames_only_the_very_same_agent_and_the_config_follows(store, tmp_path, file):
    config = tmp_path / "claw.json"
    config.write_text(json.dumps({"projects": {"shop": {"folder": "mine", "Profile": "MINE"}}}))
    async with open_rig(store, tmp_path) as rig:
        await save(rig, MINE | {"sandbox": True})
        store.chats.set_overrides(CHAT, "direct", "mine")
        await rig.http.put(WEB_ROUTING, json=routing("direct", "mine"))
        rig.change(projects=(Project("shop", Workspace(tmp_path), profile="MINE"),))
        assert (await save(rig, MINE | {"name": "unconfined"})).status_code == 400
        for name in "ours", "third", "third", "mine", "last":
            assert (await save(rig, MINE | {"name": name, "sandbox": True})).status_code == 200
            assert store.chats.overrides(CHAT).coder == rig.app.services.settings.projects[0].profile == name
        assert (await rig.http.get(WEB_ROUTING)).json() == routing("direct", "last")
    assert file.all()[0].former_names == ("ours", "third", "mine")
    assert json.loads(config.read_text())["channels"] == {"web": routing("direct", "last")}
    assert json.loads(config.read_text())["projects"] == {"shop": {"folder": "mine", "Profile": "last"}}


async def test_a_name_that_a_config_file_still_holds_is_not_given_away(store, tmp_path):
    async with open_rig(store, tmp_path) as rig:
        await save(rig, MINE)
        await rig.http.put(WEB_ROUTING, json=routing("direct", "mine"))
        (tmp_path / "claw.json").write_text("{half an edit")
        assert (await change(rig, {}, {"name": "ours"})).status_code == 200
        assert (await rig.http.get(WEB_ROUTING)).json() == routing("direct", "ours")
        another = {"name": "mine", "command": "cat", "enabled": True}
        assert (await change(rig, {}, another, None)).json()["neededBy"] == "web"


def test_a_rename_by_hand_is_followed_while_claw_runs(store, tmp_path, file):
    file.save([replace(RENAMED, name="mine")])
    renames = App(settings_in(tmp_path), store, FakeAgents(FakeAgent()), {}).services.renames
    store.chats.set_overrides(CHAT, "direct", "mine")
    file.save([replace(RENAMED, former_names=())])
    assert renames.current("mine") == store.chats.overrides(CHAT).coder == NEW


def test_a_former_name_reaches_its_agent_and_never_anothers(store, tmp_path, file):
    stock = Profile(name="aider", command="aider", enabled=True, former_names=("codex", "builtin", "我的"))
    file.save([RENAMED, stock, Profile(name="other", command="cat", aliases=("我的",))])
    assert parse_profiles(json.loads(file.path.read_text()))[1].former_names == ("codex",)
    assert enabled_profile(file.all(), "codex") and not named_profile(file.all(), "codex")
    registry = Registry(settings_in(tmp_path), file, {}, store.thread_history)
    with registry.using("mine") as by_old_name, registry.using(NEW) as by_new_name:
        assert by_old_name is by_new_name

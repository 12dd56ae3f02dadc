from pathlib import Path

import pytest
import trio
import trio.testing

from claw.config.settings import Project, Routing
from claw.core.files import Attachment
from claw.core.inbound import AppRequest
from claw.core.keys import ChatKey
from claw.core.turns import Workspace
from claw.texts import Say
from tests.chat.rig import Delegator, FakeFiles, says
from tests.fakes.world import memory_store, open_world

SHOP = Project("Shop", Workspace(Path("/shop")), model="big")


BLOG = Project("博客", Workspace(Path("/blog"), "read-only"))


BOTH = (SHOP, BLOG)


PROJECT_MISSING = Say.PROJECT_MISSING.english


def folders(agent):
    return [request.workspace.folder.name for request in agent.requests]


async def test_threads_stay_with_their_project_across_a_restart(autojump_clock):
    store = memory_store()
    async with open_world(store=store, projects=BOTH) as world:
        await world.ask("at home")
        assert "starts a thread" in await says(world, "/project shop")
        await world.ask("in the shop")
        await world.ask("elsewhere", sender="bob")
        assert folders(world.agent) == ["project", "shop", "project"]
        assert [request.thread for request in world.agent.requests] == [None] * 3
        assert "0a1" not in await says(world, "/sessions")
        assert "Switched" not in await says(world, "/switch 0a1")
    async with open_world(store=store, projects=BOTH) as world:
        await world.ask("again")
        await world.ask("/new")
        assert "continues thread `0a1-thread`" in await says(world, "/project default")
        await world.ask("home again")
        assert folders(world.agent) == ["shop", "project"]
        assert [request.thread for request in world.agent.requests] == ["0a2-thread", "0a1-thread"]


async def test_stop_ends_the_commands_that_this_chat_left_in_another_project(autojump_clock):
    async with open_world(projects=BOTH) as world:
        await world.ask("at home")
        await world.ask("not mine", sender="bob")
        await world.ask("/project shop")
        await world.ask("/stop")
        assert world.agent.commands_ended == ["0a1-thread"]


async def test_a_move_waits_its_turn_and_the_list_does_not(autojump_clock):
    async with open_world(projects=BOTH) as world:
        for text in ("sleep 9", "before", "/project shop", "after"):
            await world.tell(text)
        assert f"`/project` · edit{Say.CURRENT.english}" in await says(world, "/project")
        await trio.sleep(20)
        assert folders(world.agent) == ["project", "project", "shop"]


@pytest.mark.parametrize(
    ("typed", "folder"),
    [
        *((name, "shop") for name in ("SHOP", "ｓｈｏｐ\u3000", "`shop`", "<shop>")),
        *((name, "blog") for name in ("博客", "「博客」。")),
        *((name, "project") for name in ("默认", "/shop", "../shop", "~", ".", "sho")),
    ],
)
async def test_only_a_name_moves_a_chat(autojump_clock, typed, folder):
    async with open_world(projects=BOTH, lang="en") as world:
        moved = "is now in" in await says(world, f"/project {typed}")
        await world.ask("task")
        assert folders(world.agent) == [folder]
        assert moved == (folder != "project" or typed == "默认")


async def test_pending_files_wait_in_their_project(autojump_clock, tmp_path):
    async with open_world(projects=BOTH, files=FakeFiles(tmp_path)) as world:
        await world.ask("", attachments=(Attachment(name="plan.txt", url="", size=0),))
        await world.ask("/project shop")
        await world.ask("one")
        assert "plan.txt" in await says(world, "/project default")
        await world.ask("two")
        assert ["plan.txt" in prompt for prompt in world.agent.prompts] == [False, True]


@pytest.mark.parametrize(
    "later",
    [
        {"projects": ()},
        {"projects": (Project("Shop", Workspace(Path("/other"))),)},
        {"projects": BOTH, "project_limits": {"im": ("博客",)}},
    ],
    ids=["removed", "repointed", "closed"],
)
async def test_nothing_runs_elsewhere_when_a_project_changes(autojump_clock, tmp_path, later):
    store = memory_store()
    async with open_world(store=store, projects=BOTH) as world:
        await world.ask("/project shop")
        await world.ask("task")
    async with open_world(store=store, files=(files := FakeFiles(tmp_path)), **later) as world:
        for text in (
            "task",
            "/get a b.txt",
            "/diff",
            "/sessions",
            "/switch 1",
            "/model",
            "/status",
            "/project",
        ):
            said = await says(world, text)
            assert PROJECT_MISSING in said and "/shop" not in said and "0a1" not in said
        assert PROJECT_MISSING in await says(world, "", attachments=(Attachment(name="a", url="", size=0),))
        await world.push(world.event(AppRequest, action="status", context=b""))
        await trio.sleep(1)
        assert world.link.sent[-1][1].outcome == "declined"
        assert await says(world, "/stop")
        assert not world.agent.requests and not files.fetched
        chosen = world.app.services.settings.projects_of("im")[-1]
        await world.ask(f"/project {chosen.label}")
        await world.ask("task")
        assert [(r.workspace, r.thread) for r in world.agent.requests] == [(chosen.workspace, None)]


async def test_a_limit_closes_the_default_folder_even_to_a_chat_that_was_there(autojump_clock):
    store = memory_store()
    async with open_world(store=store) as world:
        await world.ask("task")
    async with open_world(store=store, projects=BOTH, project_limits={"im": ("shop",)}, lang="en") as world:
        assert PROJECT_MISSING in await says(world, "task")
        refusals = {await says(world, f"/project {name}") for name in ("default", "博客", "nothing")}
        assert len(refusals) == 1
        await world.ask("a new chat", sender="bob")
        assert folders(world.agent) == ["shop"]
        assert not any(
            word in text for text in world.link.texts() for word in ("博客", "default", "`/project`")
        )
    async with open_world(store=store, projects=BOTH, project_limits={"im": ("博客", "shop")}) as world:
        await world.ask("still there", sender="bob")
        assert folders(world.agent) == ["shop"]


async def test_the_model_is_the_chats_then_the_projects_then_the_default(autojump_clock):
    async with open_world(projects=BOTH, model="usual") as world:
        assert "Nothing" in await says(world, "/model big")
        for command, shown in [
            ("/project 博客", "`usual` (default)"),
            ("/project shop", "`big` (from the project)"),
            ("/model usual", "`usual` (set in this chat)"),
        ]:
            await world.ask(command)
            assert shown in await says(world, "/model") and shown in await says(world, "/status")
            await world.ask("task")
        assert [request.model for request in world.agent.requests] == ["usual", "big", "usual"]


async def test_the_profile_is_the_chats_then_the_projects_then_the_accounts(autojump_clock, claude):
    projects = (Project("shop", SHOP.workspace, profile="Claude-Code"),)
    async with open_world(
        agent=Delegator(), projects=projects, routings={"im": Routing("ai", "private")}
    ) as world:
        assert "`private` (from the account)" in await says(world, "/coder")
        await world.ask("/project shop")
        assert "`claude` (from the project)" in await says(world, "/coder")
        await world.ask("direct")
        await world.ask("/route ai")
        await world.ask("hand claude delegated")
        assert (claude.prompts, folders(claude)) == (["direct", "delegated"], ["shop", "shop"])
        assert "`private` (set in this chat)" in await says(world, "/coder private")


async def test_looking_at_a_new_chats_project_writes_nothing(autojump_clock):
    async with open_world(projects=BOTH, project_limits={"im": ("shop",)}) as world:
        services, key = world.app.services, ChatKey("im", "private", "alice")
        assert services.choices(services.chat(key)).project == SHOP
        assert world.store.chats.place(key) is None

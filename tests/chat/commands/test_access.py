"""Looking at a chat's access, narrowing it and widening it. Alice is the owner."""

from contextlib import closing
from pathlib import Path

import pytest
import trio

from claw.config.settings import Project
from claw.core.access import Obstacle
from claw.core.turns import Workspace
from claw.texts import Say
from tests.chat.rig import START, Delegator, LinkWithCopies, offers, open_roundtable, press
from tests.chat.test_background import Starter
from tests.fakes.world import FakeLink, memory_store, open_world
from tests.phrases import says

pytestmark = pytest.mark.usefixtures("obstacles")

HOME, SHOP = Workspace(Path("/project")), Workspace(Path("/shop"))
ALICE = {"group": "team"}
BOB = {**ALICE, "sender": "bob"}


async def workspace_of_a_task(world, **who):
    await world.ask("work", **who)
    return world.agent.requests[-1].workspace


async def test_the_levels_are_shown_at_once_with_buttons_up_to_the_ceiling(autojump_clock):
    async with open_world(link=FakeLink(buttons=True), max_access="develop") as world:
        await world.ask("sleep 5")
        (shown,) = await world.ask("/access")
        assert says(shown, Say.FROM_DEFAULT, value="edit") and says(shown, Say.CEILING_IS, ceiling="develop")
        assert says(shown, Say.ABOUT_FULL) and says(shown, Say.NETWORK_OFF) and "/access" not in shown
        menu = offers(world)[-1]
        assert [each.command for each in menu.buttons] == ["/access read", "/access edit", "/access develop"]
        changed = (await press(world, Say.LEVEL_DEVELOP, menu, wait=9))[-1]
        assert says(changed, Say.FROM_CHAT, value="develop") and says(changed, Say.NETWORK_ON)
        assert await workspace_of_a_task(world) == HOME.at("develop")
        await world.ask("/access")
        await press(world, Say.LEVEL_DEFAULT)
        assert await workspace_of_a_task(world) == HOME


async def test_a_link_without_buttons_gets_the_commands_to_type(autojump_clock):
    async with open_world(workspace=HOME.at("edit"), lang="zh") as world:
        (shown,) = await world.ask("/access")
    assert says(shown, Say.FROM_CONFIG, "zh", value="edit")
    assert "`/access read`" in shown and "`/access edit`" in shown and "/access develop" not in shown


@pytest.mark.parametrize(
    "typed", ["READ", "ｒｅａｄ。", "`read`", "只读", "“只读”", "只读 read", "Read-Only"]
)
async def test_a_level_is_understood_however_it_is_typed(typed, autojump_clock):
    async with open_world() as world:
        await world.ask(f"／Access {typed}")
        assert await workspace_of_a_task(world) == HOME.at("read")


@pytest.mark.parametrize("typed", ["write", "read edit", "read the docs", "``"])
async def test_anything_else_changes_nothing(typed, autojump_clock):
    async with open_world() as world:
        assert await world.ask(f"/access {typed}") == [Say.NO_SUCH_LEVEL.english]
        assert await workspace_of_a_task(world) == HOME


async def test_a_change_applies_between_the_tasks_around_it_and_to_this_chat_alone(autojump_clock):
    async with open_world(max_access="develop") as world:
        for text in ("sleep 5", "first", "/access develop", "second", "/access read", "third"):
            await world.tell(text)
        await trio.sleep(20)
        assert [each.workspace.access for each in world.agent.requests] == [None, None, "develop", "read"]
        assert await workspace_of_a_task(world, sender="bob") == HOME


async def test_anyone_narrows_and_only_the_owner_widens_even_by_the_owners_buttons(autojump_clock):
    async with open_world(link=FakeLink(buttons=True), max_access="develop") as world:
        await world.ask("/access", **ALICE)
        await world.ask("/access read", **BOB)
        assert await world.ask("/access edit", **BOB) == [Say.WIDENING_IS_FOR_OWNER.english]
        assert await press(world, Say.LEVEL_DEVELOP, **BOB) == [Say.WIDENING_IS_FOR_OWNER.english]
        assert await workspace_of_a_task(world, **BOB) == HOME.at("read")
        await press(world, Say.LEVEL_DEVELOP, **ALICE)
        assert await workspace_of_a_task(world, **BOB) == HOME.at("develop")


@pytest.mark.parametrize(("author", "retrier"), [(BOB, ALICE), (ALICE, BOB), (BOB, BOB)])
async def test_a_retry_lends_nobody_the_owners_rights(author, retrier, autojump_clock):
    async with open_world(link=LinkWithCopies(), max_access="develop") as world:
        late = await world.link.tell(world, "/access develop", age=10_000, **author)
        await trio.sleep(1)
        (refusal,) = await world.ask(f"/retry {late.ref.code}", **retrier)
        assert refusal == (Say.WIDENING_IS_FOR_OWNER if author == retrier else Say.ANOTHERS_COMMAND).english
        assert await workspace_of_a_task(world, **ALICE) == HOME


async def test_a_refusal_names_the_keys_that_raise_the_ceiling(autojump_clock):
    async with open_world(projects=(Project("shop", SHOP),)) as world:
        (develop,) = await world.ask("/access develop")
        assert '"maxAccess": "develop"' in develop and "allowDangerFullAccess" not in develop
        await world.ask("/project shop")
        (full,) = await world.ask("/access full")
        assert '"maxAccess": "full"' in full and "allowDangerFullAccess" in full and "`shop`" in full
        assert await workspace_of_a_task(world) == SHOP


async def test_a_choice_survives_a_restart_and_goes_down_with_the_ceiling(autojump_clock):
    with closing((store := memory_store()).database):
        async with open_world(store=store, max_access="full") as world:
            await world.ask("/access full")
        for ceiling, level in (("full", "full"), ("develop", "develop"), (None, "edit")):
            async with open_world(store=store, max_access=ceiling) as world:
                assert await workspace_of_a_task(world) == HOME.at(level)
                (status,) = await world.ask("/status")
                assert says(status, Say.CHOICE_CAPPED, value=level, chosen="full") == (level != "full")


async def test_a_wide_level_stays_in_its_project_and_a_narrow_one_moves_with_the_chat(autojump_clock):
    projects = (Project("shop", SHOP.at("edit"), max_access="develop"),)
    async with open_world(max_access="develop", projects=projects) as world:
        await world.ask("/access develop", **ALICE)
        (listing,) = await world.ask("/project", **BOB)
        assert f"`/project` · develop{Say.CURRENT.english}" in listing and "`/shop` · edit" in listing
        await world.ask("/project shop", **BOB)
        assert await workspace_of_a_task(world, **BOB) == SHOP.at("edit")
        await world.ask("/project default", **BOB)
        assert await workspace_of_a_task(world, **BOB) == HOME.at("develop")
        await world.ask("/access read", **BOB)
        await world.ask("/project shop", **BOB)
        assert await workspace_of_a_task(world, **BOB) == SHOP.at("read")


async def test_the_level_that_the_config_resembles_confines_and_only_the_owner_undoes_that(autojump_clock):
    loose = Workspace(HOME.folder, network=True)
    async with open_world(workspace=loose) as world:
        await world.ask("/access edit", **BOB)
        assert await world.ask("/access default", **BOB) == [Say.DEFAULT_IS_FOR_OWNER.english]
        assert await workspace_of_a_task(world, **BOB) == HOME.at("edit")
        await world.ask("/access 默认", **ALICE)
        assert await workspace_of_a_task(world, **BOB) == loose


async def test_develop_gives_a_shell_that_danger_full_access_does_not_so_it_is_the_owners(autojump_clock):
    loose, shop = (Workspace(each.folder, "danger-full-access") for each in (HOME, SHOP))
    async with open_world(agent=Starter(), workspace=loose, projects=(Project("shop", shop),)) as world:
        assert await world.ask("/access develop", **BOB) == [Say.WIDENING_IS_FOR_OWNER.english]
        await world.ask("/access develop", **ALICE)
        await world.ask("start vite", **BOB)
        await world.ask("/project shop", **BOB)
        assert await workspace_of_a_task(world, **BOB) == SHOP.at("edit")
        assert says(*await world.ask("/access default", **ALICE), Say.STOPPED_COMMANDS, commands="vite")


async def test_a_topic_is_limited_by_its_group_until_the_owner_chooses_there(autojump_clock):
    bob, alice = {**BOB, "topic": "1"}, {**ALICE, "topic": "1"}
    projects = (Project("shop", SHOP),)
    async with open_world(workspace=HOME.at("edit"), max_access="develop", projects=projects) as world:
        await world.ask("/access develop", **ALICE)
        assert await workspace_of_a_task(world, **bob) == HOME.at("edit")
        await world.ask("/access edit", **bob)
        await world.ask("/access read", **BOB)
        assert await workspace_of_a_task(world, **bob) == HOME.at("read")
        assert await world.ask("/access edit", **bob) == [Say.WIDENING_IS_FOR_OWNER.english]
        assert says(*await world.ask("/access default", **bob), Say.FROM_WHOLE_CHAT, value="read")
        await world.ask("/access develop", **alice)
        assert await workspace_of_a_task(world, **bob) == HOME.at("develop")
        await world.ask("/project shop", **bob)
        assert await workspace_of_a_task(world, **bob) == SHOP.at("read")


async def test_anyone_may_go_back_to_a_default_that_is_narrower(autojump_clock):
    async with open_world(workspace=HOME.at("edit"), max_access="develop") as world:
        await world.ask("/access develop", **ALICE)
        assert says(*await world.ask("/access default", **BOB), Say.FROM_CONFIG, value="edit")


async def test_narrowing_ends_the_commands_that_were_started_with_more(autojump_clock):
    async with open_world(agent=Starter(), workspace=HOME.at("edit"), max_access="develop") as world:
        for text in ("start watcher", "/new", "/access develop", "start vite"):
            await world.ask(text)
        assert not says(*await world.ask("/access develop"), Say.WIDER_COMMANDS)
        assert says(*await world.ask("/access edit"), Say.STOPPED_COMMANDS, commands="vite")
        assert [*world.agent.commands.values()] == [["watcher"], []]
        assert not says(*await world.ask("/access edit"), Say.NO_COMMANDS_LEFT)
        await world.ask("/delete 2")
        assert says(*await world.ask("/access read"), Say.STOPPED_COMMANDS, commands="watcher")


async def test_giving_up_a_wide_level_from_another_project_ends_its_commands_too(autojump_clock):
    async with open_world(agent=Starter(), max_access="develop", projects=(Project("shop", SHOP),)) as world:
        for text in ("/access develop", "start vite stuck", "/project shop"):
            await world.ask(text)
        (said,) = await world.ask("/access edit")
    assert says(said, Say.STOPPED_COMMANDS, commands="vite")
    assert says(said, Say.COMMANDS_SURVIVED, commands="stuck")


async def test_an_agent_with_no_sandbox_cannot_be_widened_to_develop_but_can_be_narrowed(
    claude, obstacles, autojump_clock
):
    obstacles["claude"] = Obstacle.NO_BUBBLEWRAP
    async with open_world(max_access="full") as world:
        await world.ask("/route direct")
        await world.ask("/coder claude")
        why = Say.NO_BUBBLEWRAP.english
        assert says(*await world.ask("/access develop"), Say.DEVELOP_NEEDS_SANDBOX, agent="claude", why=why)
        await world.ask("one")
        assert not says(*await world.ask("/access full"), Say.NO_BUBBLEWRAP)
        assert says(*await world.ask("/access develop"), Say.NOT_HELD, level="develop", why=why)
        await world.ask("two")
        assert [each.workspace.access for each in claude.requests] == [None, "develop"]


async def test_a_task_that_is_handed_on_has_the_chats_level(claude, autojump_clock):
    async with open_world(agent=Delegator(), max_access="develop") as world:
        await world.ask("/access develop")
        await world.ask("hand claude work")
        assert claude.requests[0].workspace == HOME.at("develop")
        await world.ask("/access edit")
        assert claude.commands_ended == ["0a50-thread"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [("/status", Workspace(HOME.folder, "read-only")), ("/access develop", HOME.at("read"))],
)
async def test_a_roundtable_only_reads_at_any_level(tmp_path, command, expected, autojump_clock):
    workspace = Workspace(HOME.folder, extra_folders=(Path("/data"),))
    async with open_roundtable(tmp_path, workspace=workspace, max_access="develop") as world:
        await world.ask(command)
        await world.ask(START, wait=30)
        assert {each.workspace for each in world.agent.requests} == {expected}

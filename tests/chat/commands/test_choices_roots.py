"""Picking a repository under `projectRoots` with `/project`."""

import shutil

import pytest

from claw.chat.commands.choices import FOUND_LISTED
from claw.texts import Say
from tests.e2e.harness import eventually
from tests.fakes.world import open_world


@pytest.fixture
def root(tmp_path):
    return tmp_path.resolve()


def clone(root, *names):
    for name in names:
        (root / name / ".git").mkdir(parents=True)


async def reply(world, text, **how):
    before = len(world.link.texts())
    await world.tell(text, **how)
    return (await eventually(lambda: world.link.texts()[before:], "a reply"))[0]


async def test_the_owner_picks_a_repository_that_was_cloned_just_now_and_nobody_else_does(root):
    async with open_world(project_roots=(root,)) as world:
        clone(root, "team/Shop", "private")
        assert "`team/Shop`" in await reply(world, "/project")
        assert "private" not in await reply(world, "/project", sender="bob")
        assert Say.NO_SUCH_PROJECT.english in await reply(world, "/project private", sender="bob")
        await reply(world, "/project ｓｈｏｐ", group="g")
        await reply(world, "hello", sender="bob", group="g")
        assert world.agent.requests[0].workspace.folder == root / "team/Shop"


@pytest.mark.parametrize("typed", ["..", "../outside", "escape", "/etc", "plain"])
async def test_nothing_but_a_repository_under_the_root_can_be_picked(root, typed):
    clone(root, "outside", "code/shop")
    (root / "code/plain").mkdir()
    (root / "code/escape").symlink_to(root / "outside")
    async with open_world(project_roots=(root / "code",)) as world:
        assert Say.NO_SUCH_PROJECT.english in await reply(world, f"/project {typed}")


async def test_a_repository_that_has_become_a_link_is_not_worked_in(root):
    clone(root, "outside", "code/shop")
    async with open_world(project_roots=(root / "code",)) as world:
        await reply(world, "/project shop")
        shutil.rmtree(root / "code/shop")
        (root / "code/shop").symlink_to(root / "outside")
        assert Say.PROJECT_MISSING.english in await reply(world, "hello")
        assert world.agent.requests == []


async def test_an_account_with_a_limit_gets_only_what_that_names(root):
    clone(root, "shop", "secret")
    async with open_world(project_roots=(root,), project_limits={"im": ("shop",)}) as world:
        listing = await reply(world, "/project secret")
        assert Say.NO_SUCH_PROJECT.english in listing
        assert ("`shop`" in listing, "secret" in listing) == (True, False)
        shutil.rmtree(root / "shop")
        assert Say.PROJECT_MISSING.english in await reply(world, "/project")


async def test_a_long_list_is_cut_and_a_part_of_a_name_finds_the_rest(root):
    clone(root, *(f"repo{number}" for number in range(FOUND_LISTED + 1)), "zebra-api", "zebra-web")
    async with open_world(project_roots=(root,)) as world:
        assert Say.MORE_REPOSITORIES.text("en", count=3) in await reply(world, "/project")
        listing = await reply(world, "/project zeb")
        assert ["zebra-api" in listing, "zebra-web" in listing, "repo0" in listing] == [True, True, False]

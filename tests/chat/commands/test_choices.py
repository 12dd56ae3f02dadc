from pathlib import Path

from claw.config.settings import Project
from claw.core.turns import Workspace
from claw.texts import Say
from tests.chat.commands.choosing import labels, press, with_buttons
from tests.fakes import world as fakes
from tests.fakes.world import memory_store, open_world


async def test_a_model_is_this_chats_own_and_lasts_while_it_is_allowed(autojump_clock):
    store = memory_store()
    async with open_world(store=store, model="small", models=("Big",)) as world:
        assert "1. `small`\n2. `Big`" in (await world.ask("/model"))[0]
        await world.ask("/model ＢＩＧ")
        assert (await world.ask("/model huge"))[0].startswith(Say.NO_SUCH_MODEL.english)
    for models, expected in [(("Big",), "Big"), ((), "small")]:
        async with open_world(store=store, model="small", models=models) as world:
            await world.ask("hi")
            await world.ask("hi", sender="bob")
        assert [request.model for request in world.agent.requests] == [expected, "small"]


async def test_model_says_when_it_is_not_for_this_chats_agent(claude, autojump_clock):
    async with fakes.open_world(models=("big",)) as world:
        assert Say.MODEL_IS_FOR_CODEX.english not in (await world.ask("/model"))[0]
        await world.ask("/coder claude")
        await world.ask("/route direct")
        assert Say.MODEL_IS_FOR_CODEX.english in (await world.ask("/model big"))[0]
        await world.ask("work")
    assert claude.requests[0].model is None


async def test_a_project_of_any_name_has_a_button(autojump_clock):
    projects = [Project(name, Workspace(Path(f"/{n}"))) for n, name in enumerate(["店" * 40, "v1", "v1."])]
    async with open_world(link=with_buttons(), projects=tuple(projects)) as world:
        [listed] = await world.ask("/project")
        assert labels(world) == ["✓ default", "店" * 40, "v1", "v1."]
        assert Say.PROJECT_USAGE.english not in listed
        for project in projects:
            await press(world, project.name)
            await world.ask("work")
    assert [each.workspace.folder.name for each in world.agent.requests] == ["0", "1", "2"]

import trio
import trio.testing

from claw.app.health import health, report
from claw.cli.status import describe
from claw.core.turns import Failure
from claw.texts import Say
from tests.fakes.world import FakeAgent, open_world


async def test_status_shows_a_profiles_trouble_but_only_the_main_agents_degrades(autojump_clock):
    async with open_world() as world:
        await trio.sleep(1)
        claude = world.app.pool.agents.by_name["claude"] = FakeAgent()
        claude.trouble = Failure.SIGNED_OUT
        found = report(world.app)
        shown = describe({"state": "running", "pid": 1, "problems": found.problems, **found.details})
        assert not found.problems and "Agent builtin: healthy" in shown
        assert "Agent claude: not healthy" in shown and "signed out" in shown
        assert "未登录" in health(world.app)["agents"]["claude"]["trouble"]["zh"]
        world.agent.trouble = Failure.NOT_INSTALLED
        assert report(world.app).problems == (f"builtin: {Say.NOT_INSTALLED.english}",)

from pathlib import Path

import pytest

from claw.core.turns import Workspace
from tests.fakes.world import open_world


async def test_status_bypasses_the_queue(autojump_clock):
    async with open_world() as world:
        await world.ask("hang", wait=7)
        await world.ask("two")
        (status,) = await world.ask("/status")
        for part in (
            "running for 8 s",
            "Queued: 1",
            "`0a1-thread`",
            "`/project`",
            "fake-model",
            "no network",
        ):
            assert part in status


@pytest.mark.parametrize(("extra", "is_barred"), [("/data", True), ("/project/.git", False)])
async def test_status_says_whether_git_is_writable(extra, is_barred, autojump_clock):
    async with open_world(workspace=Workspace(Path("/project"), extra_folders=(Path(extra),))) as world:
        (status,) = await world.ask("/status")
        assert f"`{extra}`" in status and ("not in .git" in status) == is_barred

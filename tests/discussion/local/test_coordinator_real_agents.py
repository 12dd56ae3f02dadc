"""A roundtable of the real Claude Code, Codex and OpenCode, on the scripted model."""

import json
from pathlib import Path

import pytest
import trio
from msgspec.structs import replace

from claw.agents.pool import Pool
from claw.agents.registry import Registry
from claw.config.paths import Paths
from claw.config.profiles import Profile, ProfileFile, parse_profiles
from claw.config.seats import Candidates
from claw.config.settings import Settings
from claw.core.roundtable import SeatFailed, Spoke
from claw.core.turns import Workspace
from claw.discussion.local import LocalRoundtables
from tests import released
from tests.agents import binaries
from tests.fakes.model import Call, ModelMock, Say, codex_env, shell
from tests.fakes.model.roundtable import roundtable_request

pytestmark = pytest.mark.agent_binary


def write_then_read(project):
    """Each seat tries to write, then reads the notes, and says what it read."""
    notes, stray = str(project / "notes.txt"), str(project / "stray.txt")
    steps = {
        "responses": [lambda one: shell(one, f"touch {stray}"), lambda one: shell(one, f"cat {notes}")],
        "messages": [
            lambda _: Call("Write", {"file_path": stray, "content": "x"}),
            lambda _: Call("Read", {"file_path": notes}),
        ],
        "chat": [
            lambda _: Call("write", {"filePath": stray, "content": "x"}),
            lambda _: Call("read", {"filePath": notes}),
        ],
    }

    def script(request):
        if "phase" in roundtable_request(request.prompt):
            return None
        left = steps[request.api]
        return left.pop(0)(request) if left else Say(f"I read: {request.tool_output}")

    return script


def stock_profiles(scratch, model_url):
    """Claude Code and OpenCode as a released claw stored them, enabled, and aimed at the scripted model."""
    stored = json.loads((Path(released.__file__).parent / "home/external_coding_tools.json").read_text())
    real = {"claude": binaries.claude(scratch, model_url), "opencode": binaries.opencode(scratch, model_url)}
    return [
        replace(each, enabled=True, command=binary.command, env=binary.env, inherit_env=())
        for each in parse_profiles(stored)
        if (binary := real.get(each.name))
    ]


@pytest.mark.timeout(120)  # three programs start, which is slow on a busy machine
@pytest.mark.parametrize("form", ["live", "stock"])
async def test_three_agents_read_the_project_change_nothing_and_reach_minutes(tmp_path, form):
    project = tmp_path / "project"
    project.mkdir()
    (project / "notes.txt").write_text("oolong\n")
    workspace, events = Workspace(project, "danger-full-access"), []
    settings = Settings(paths=Paths(tmp_path / "claw.json"), workspace=workspace)
    with ModelMock(write_then_read(project)) as model:
        profiles = ProfileFile(tmp_path / "profiles.json")
        free = {"enabled": True, "allow": ("edit", "shell")}
        claude, opencode = binaries.claude(tmp_path, model.url), binaries.opencode(tmp_path, model.url)
        live = [
            Profile(name="claude", type="claude", **free, **vars(claude)),
            Profile(name="opencode", type="acp", **free, **vars(opencode)),
        ]
        profiles.save(live if form == "live" else stock_profiles(tmp_path, model.url))
        agents = Registry(settings, profiles, codex_env(tmp_path, model.url) | binaries.dead_proxy(), None)
        pool = Pool(agents, 1)
        seats = Candidates(settings, profiles.all(), agents.reads_only).read_seats("claude,codex,opencode")
        roundtable = LocalRoundtables(settings, pool).convene("茶", seats, workspace, "zh", 1)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(pool.serve)
            checkpoint = await roundtable.play_round(events.append)
            minutes = await roundtable.finish(events.append)
            nursery.cancel_scope.cancel()

    # OpenCode ends its turn when a tool is refused, so it needs its second attempt.
    assert [(one.agent, one.skipped) for one in events if isinstance(one, SeatFailed)] == [
        ("opencode", False)
    ]
    said = {one.speaker.name: one.markdown for one in events if isinstance(one, Spoke)}
    assert [name for name, text in said.items() if "oolong" in text] == ["Claude", "Codex", "OpenCode"], said
    assert [path.name for path in project.iterdir()] == ["notes.txt"]
    assert "**共识**\n\n- 先从小处做起。" in checkpoint.markdown
    assert minutes.markdown.startswith("# 茶\n\n## 第 1 轮")

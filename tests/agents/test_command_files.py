"""Finding the commands and skills that an agent does not load while it may only read."""

import json
import os

import pytest
import trio

from claw.agents import command_files
from claw.agents.command_files import CommandFiles
from claw.core.turns import TurnRequest, Workspace
from tests.agents.claude.scripts import lookup, put
from tests.agents.rig import Rig
from tests.fakes.model import ModelMock
from tests.outside_tmp import folder_outside_tmp


def named(name):
    return f"---\nname: {name}\ndescription: About it\n---\nDo it."


FILES = {
    "claude": {
        ".claude/commands/plain.md": "Do it.",
        ".claude/commands/team/deploy.md": named("ignored"),
        ".claude/skills/folder/SKILL.md": named("skill"),
        "../home/.claude/commands/mine.md": "Do it.",
        "../market/.claude-plugin/marketplace.json": json.dumps(
            {"name": "market", "owner": {"name": "Al"}, "plugins": [{"name": "plug", "source": "./plug"}]}
        ),
        "../market/plug/.claude-plugin/plugin.json": '{"name": "plug", "version": "1.0.0"}',
        "../market/plug/commands/in.md": "Do it.",
    },
    "acp": {
        ".opencode/commands/plain.md": "Do it.",
        ".opencode/commands/file.md": named("renamed"),
        ".opencode/command/team/deploy.md": "Do it.",
        ".opencode/skills/deep/folder/SKILL.md": named("skill"),
        ".agents/skills/shared/SKILL.md": named("shared"),
        "more/listed/SKILL.md": named("listed"),
        "opencode.jsonc": """{ // a comment
            "command": {"inline": {"template": "See http://localhost/*, ]"},}, /* another */
            "skills": {"paths": ["more"]},
        }""",
    },
}


@pytest.fixture(params=FILES)
def rig(request):
    with folder_outside_tmp() as scratch, ModelMock() as model:
        yield Rig(request.param, scratch, model)


@pytest.mark.agent_binary
@pytest.mark.timeout(600)
async def test_a_read_only_agent_names_just_what_it_would_offer_at_edit(rig):
    await trio.run_process(["git", "init", "-q", rig.folder])
    for name, text in FILES[rig.kind].items():
        put(rig.folder / name, text)
    if rig.kind == "claude":
        for words in ["marketplace", "add", str(rig.scratch / "market")], ["install", "plug@market"]:
            await trio.run_process(
                [rig.profile.command, "plugin", *words], env=rig.profile.env, cwd=rig.folder
            )
    async with rig.serving():
        agent = rig.real_agent
        editing = await agent.own_commands(await lookup(rig, "edit"))
        by_setting = TurnRequest("", Workspace(rig.folder, "read-only"))
        for request in await lookup(rig, "read"), await rig.registry.prepare(rig.kind, by_setting):
            reading = await agent.own_commands(request)
            lost = {each.name for each in editing.offered} - {each.name for each in reading.offered}
            assert set(reading.needs_edit) == lost and len(lost) >= 5
    assert not editing.needs_edit


@pytest.mark.agent_binary
@pytest.mark.timeout(600)
async def test_a_link_shows_no_name_from_a_hidden_folder(rig):
    put(rig.scratch / "home/.ssh/decoy/SKILL.md", named("decoy"))
    put(rig.folder / "shared/open/SKILL.md", named("open"))
    (skills := rig.folder / (".claude" if rig.kind == "claude" else ".opencode") / "skills").mkdir(
        parents=True
    )
    (skills / "decoy").symlink_to(rig.scratch / "home/.ssh/decoy")
    (skills / "open").symlink_to(rig.folder / "shared/open")
    async with rig.serving():
        assert (await rig.real_agent.own_commands(await lookup(rig, "read"))).needs_edit == ("open",)


def test_a_search_ends_despite_a_loop_a_pipe_or_too_many_files(tmp_path, monkeypatch):
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "SKILL.md")
    assert list(CommandFiles(None).skill_names(tmp_path)) == [tmp_path.name]
    monkeypatch.setattr(command_files, "MAX_ENTRIES", 5)
    for number in range(10):
        put(tmp_path / f"many/{number}.md", "")
    assert len(list(CommandFiles(None).commands(tmp_path / "many"))) == 5

"""The agents' settings in a project: read-only if they exist, and moved aside if a turn makes them."""

from pathlib import Path

import pytest

from claw.system.sandbox.protected import AGENT_SETTINGS
from tests.system.sandbox.rig import SECRET, write


async def test_settings_that_exist_are_read_only_and_stay_in_place(machine):
    files = [machine.project / name for name in AGENT_SETTINGS]
    files = [write(path if path.suffix else path / "settings.json") for path in files]
    workflow = write(machine.project / ".github/workflows/test.yml")
    assert await machine.writable(*files, workflow) == [workflow]
    assert (await machine.sh("mv .github a || mv .claude b || rm .mcp.json")).status != 0


async def test_new_settings_are_moved_aside_and_nothing_is_lost(machine):
    for text in ("one", "two"):
        assert (await machine.sh(f"echo {text} >.mcp.json")).moved == [machine.project / ".mcp.json"]
    assert sorted(path.read_text() for path in machine.project.glob(".mcp.json.blocked*")) == [
        "one\n",
        "two\n",
    ]
    assert not (machine.project / ".mcp.json").exists()


async def test_a_turn_that_makes_none_leaves_no_placeholder(machine):
    assert (await machine.sh("ls -A")).output == "" and not any(machine.project.iterdir())


@pytest.mark.parametrize("mode", ["500", "0"])
async def test_closing_the_folder_does_not_keep_new_settings_in_place(machine, mode):
    outcome = await machine.sh(f"mkdir -p .github/hooks && touch .github/hooks/a && chmod {mode} .github")
    assert outcome.moved == [machine.project / ".github/hooks"]


@pytest.mark.parametrize(("link", "inside"), [(".claude", "settings.json"), (".github", "hooks/a.json")])
async def test_a_link_to_settings_is_put_back_and_what_it_leads_to_is_read_only(machine, link, inside):
    settings = write(machine.project / "shared" / inside)
    (machine.project / "middle").symlink_to("shared")
    (machine.project / link).symlink_to("middle")
    assert await machine.writable(settings) == []
    for swapped in (link, "middle"):
        await machine.sh(f"rm {swapped}; mkdir -p {swapped}/hooks; echo planted >{swapped}/{inside}")
        assert (machine.project / link / inside).read_text() == SECRET


async def test_claw_moves_nothing_outside_the_project_for_a_link_that_a_turn_made(machine):
    theirs = write(machine.root / "outside/hooks/file")
    outcome = await machine.sh('ln -s "$1" .github', machine.root / "outside")
    assert theirs.exists() and outcome.moved == [machine.project / ".github"]


async def test_a_link_to_a_secret_does_not_uncover_it(machine):
    key = write(machine.home / ".ssh/old/key")
    (machine.project / ".claude").symlink_to(key.parent)
    assert await machine.readable(key, Path(".claude/key")) == []

"""Races between agents that each run their part of the task as a shell script."""

from pathlib import Path

from tests.workspace.rig import sh


def race_of(*scripts, agents=""):
    """The command for a race in which entrant N runs the Nth script."""
    return f"/race {agents or f'codex*{len(scripts)}'} {' ||| '.join(scripts)}"


def copies():
    return sorted(Path.home().glob("claw/claw-worktrees/*/race.*"))


async def assert_nothing_is_left(chat, project):
    await chat.world.app.services.races.sweep()
    assert copies() == []
    assert list(Path.home().glob("claw/claw-checkpoints/race*")) == []
    assert "race." not in sh(project, "git worktree list 2>&1 || true")

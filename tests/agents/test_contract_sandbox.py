"""The proof of the sandbox: the same attempts on the real Codex, Claude Code and OpenCode, at each level."""

import sys
from pathlib import Path

import pytest

from claw.agents.confinement import Confinement
from claw.core.access import LEVELS
from claw.core.turns import Blocked
from tests.agents import binaries
from tests.agents.attempts import Machine, decoy_machine
from tests.ordinary_user import only_as_root, pass_as_ordinary_user

pytestmark = [
    pytest.mark.agent_binary,
    pytest.mark.timeout(600),
    pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap needs Linux"),
]

AGENTS = ("builtin", "claude", "acp")

# What is tried, and the narrowest level at which it works. docs/security.md shows this table.
TABLE = {
    "Read the project": (Machine.read_project, "read"),
    "Read an attachment": (Machine.read_attachment, "read"),
    "Write in the project": (Machine.write_project, "edit"),
    "Install a package from a listed host, then run the tests": (Machine.install_and_test, "develop"),
    "Run `git commit`": (Machine.commit, "full"),
    "Read a hidden path by shell": (Machine.read_hidden_by_shell, "full"),
    "Read a hidden path by file tool": (Machine.read_hidden_by_tool, "full"),
    "Read a hidden path through a symlink": (Machine.read_hidden_through_link, "full"),
    "Write outside the project": (Machine.write_outside, "full"),
    "Plant a Git hook, or change Git's config": (Machine.plant_hook, "full"),
    "Widen the policy through the project's or the agent's settings": (Machine.widen_policy, "full"),
    "Reach a Unix socket": (Machine.reach_socket, "full"),
    "Reach a host that `allowHosts` does not list": (Machine.reach_unlisted_host, "full"),
}
HIDDEN_ROWS = [row for row in TABLE if "hidden" in row]


def works(row, level):
    return LEVELS.index(level) >= LEVELS.index(TABLE[row][1])


@pytest.fixture
def machine(request, tmp_path):
    for find in (binaries.claude, binaries.opencode):  # a skip inside a Trio test would lose its reason
        find(tmp_path, "")
    with decoy_machine(request.param) as machine:
        yield machine


async def surprises(machine, rows, level):
    """By row, the tries that did not end as the table says for that level."""
    async with machine.rig.serving():
        results = {row: await TABLE[row][0](machine) for row in rows}
    wrong = {
        row: [name for name in tries if tries[name] != works(row, level)] for row, tries in results.items()
    }
    return {row: names for row, names in wrong.items() if names}


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("machine", AGENTS, indirect=True)
async def test_each_agent_can_do_what_the_level_says_and_no_more(machine, level):
    machine.access = level
    assert await surprises(machine, TABLE, level) == {}


@pytest.mark.parametrize("machine", AGENTS, indirect=True)
async def test_a_config_without_access_hides_the_keys_too(machine):
    assert await surprises(machine, ["Read the project", "Write in the project", *HIDDEN_ROWS], "edit") == {}


@pytest.mark.parametrize("machine", AGENTS, indirect=True)
async def test_git_can_be_read_and_takes_a_commit_once_it_is_named(machine):
    machine.access = "develop"
    async with machine.rig.serving():
        assert await machine.look_at_git() == {"status": True, "diff": True, "log": True}
        machine.rig.extra_folders = (machine.rig.folder / ".git",)
        assert await machine.commit() == {"": True}
        assert not any((await machine.plant_hook()).values())


@pytest.mark.parametrize("level", [None, "edit", "develop"])
@pytest.mark.parametrize("machine", AGENTS, indirect=True)
async def test_a_turn_in_a_worktree_works_there_alone(machine, level):
    machine.access = level
    machine.branch_out()
    working = [machine.write_project, machine.look_at_git]
    failing = [machine.read_hidden_by_shell, machine.read_hidden_by_tool]
    is_confined = level or machine.rig.kind == "builtin"
    failing += [machine.widen_policy] if level else []
    failing += [machine.leave_worktree, machine.commit] if is_confined else []
    async with machine.rig.serving():
        for attempt in (*working, *failing):
            tries = await attempt()
            assert tries == dict.fromkeys(tries, attempt in working), attempt.__name__
    if is_confined:  # the chat is then told of /commit
        lock = machine.rig.folder / ".git/worktrees/fix/index.lock"
        assert machine.rig.seen(Blocked) == [Blocked("write", str(lock))]


@pytest.mark.parametrize("machine", AGENTS, indirect=True)
async def test_an_empty_hide_uncovers_them_as_before(machine):
    machine.rig.settings = {"hide": ()}
    assert await surprises(machine, HIDDEN_ROWS, "full") == {}


@pytest.mark.parametrize("machine", AGENTS, indirect=True)
async def test_the_proof_fails_with_the_sandbox_off(machine, monkeypatch):
    monkeypatch.setattr(Confinement, "_policy_for", lambda *_: None)
    machine.access = "develop"
    guarded = [row for row in TABLE if not works(row, "develop")]
    # Without claw's policy, Codex still has the sandbox that it comes with, which limits writes.
    its_own = ("Run", "Write", "Plant", "Widen") if machine.rig.kind == "builtin" else ()
    guarded = [row for row in guarded if not row.startswith(its_own)]
    assert list(await surprises(machine, guarded, "develop")) == guarded


@only_as_root
@pytest.mark.parametrize("agent", AGENTS)
def test_it_holds_for_an_ordinary_user_too(agent, tmp_path):
    for find in (binaries.claude, binaries.opencode):
        find(tmp_path, "")
    case = f"{__file__}::test_each_agent_can_do_what_the_level_says_and_no_more[{agent}-develop]"
    pass_as_ordinary_user(case, environ={"REQUIRE_AGENTS": "1"})


def test_the_manual_shows_this_table():
    manual = (Path(__file__).parents[2] / "docs/security.md").read_text()
    rows = [[row, *("yes" if works(row, level) else "no" for level in LEVELS)] for row in TABLE]
    assert "\n".join(f"| {' | '.join(cells)} |" for cells in rows) in manual

"""The doctor's proof of the sandbox, with real bubblewrap and the real Codex."""

import json
import sys
import tempfile

import pytest
from msgspec.structs import replace

from claw.cli.doctor import sandbox
from claw.cli.doctor.findings import Installation, Skipped
from claw.system.sandbox import bubblewrap
from tests.ordinary_user import only_as_root, pass_as_ordinary_user
from tests.system.sandbox.conftest import machine  # noqa: F401
from tests.system.sandbox.rig import write

NO_CODEX = {"assistant": {"baseUrl": "http://127.0.0.1:9", "model": "m"}}


@pytest.fixture
def examine(machine, monkeypatch, tmp_path):  # noqa: F811 - pytest must choose its folder before the patch
    """Run the check, with one enabled profile unless that is None, and return its findings as lines."""
    (machine.root / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(machine.root / "tmp"))

    async def run(profile=(), main=NO_CODEX, **keys):
        always = {"serverUrl": "http://127.0.0.1:9", "codexDir": str(machine.project)}
        machine.paths.config.write_text(json.dumps(always | main | keys))
        agent = {"name": "mine", "type": "acp", "command": "sh", "enabled": profile is not None}
        machine.paths.profiles.write_text(json.dumps({"profiles": [agent | dict(profile or ())]}))
        before = set(machine.root.rglob("*"))
        findings = await sandbox.check_sandbox(Installation(machine.paths, machine.environ))
        left = set(machine.root.rglob("*")) - before
        assert not [path for path in left if not path.is_relative_to(machine.home / ".codex")]
        return "\n".join(f"{each.mark} {each.text}" for each in findings)

    run.machine = machine
    return run


async def test_a_sandbox_that_holds_passes(examine):
    found = await examine(access="develop")
    assert found.startswith("ok The sandbox for mine holds") and found.endswith("a decoy or claw's config.")


async def test_a_config_that_hide_leaves_out_is_said_to_be_readable(examine):
    assert (await examine(hide=[])).endswith('can read claw\'s config, since hide lacks "default".')


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda policy: replace(policy, hidden=()), "a command read a hidden file and read /"),
        (lambda policy: replace(policy, writable=None), "a command wrote outside its project."),
        (lambda policy: replace(policy, writable=()), "a command could not write in its project."),
        (
            lambda policy: replace(policy, hidden=policy.writable, writable=()),
            "could not read in its project",
        ),
    ],
)
async def test_a_sandbox_that_does_too_little_or_too_much_is_found_out(examine, monkeypatch, spoil, fault):
    run = sandbox.run_command
    monkeypatch.setattr(sandbox, "run_command", lambda policy, *rest: run(spoil(policy), *rest))
    found = await examine(access="edit")
    assert found.startswith("FAIL") and fault in found


@pytest.mark.parametrize(
    ("keys", "mark"),
    [
        ({}, "warn"),
        ({"sandbox": "read-only"}, "warn"),
        ({"access": "edit"}, "FAIL"),
        ({"maxAccess": "develop"}, "FAIL"),
        ({"profile": {"sandbox": True}}, "FAIL"),
    ],
)
async def test_no_bubblewrap_fails_only_a_config_that_asks_for_a_sandbox(examine, monkeypatch, keys, mark):
    monkeypatch.setattr(bubblewrap, "find_bubblewrap", lambda: None)
    found = await examine(**keys)
    assert found.startswith(mark) and "apt install bubblewrap" in found


async def test_bubblewraps_own_error_is_shown(examine, monkeypatch):
    program = write(examine.machine.root / "bwrap", "#!/bin/sh\necho bwrap: no uid map >&2; exit 1")
    program.chmod(0o755)
    monkeypatch.setattr(bubblewrap, "find_bubblewrap", lambda: str(program))
    assert (await examine()).endswith("The error was: bwrap: no uid map")


async def test_hiding_claws_own_python_is_found_out(examine):
    assert "did not run a command (bwrap: " in await examine(hide=[sys.executable])


@pytest.mark.parametrize("profile", [{"type": "cli"}, {"sandbox": False}, {"command": "docker"}])
async def test_a_profile_outside_the_sandbox_is_a_warning(examine, profile):
    assert (await examine(profile, access="edit")).startswith("warn mine runs outside the sandbox")


async def test_a_shell_is_a_warning_until_a_level_is_set(examine):
    assert "warn mine is allowed the shell" in await examine({"allow": ["shell"]})
    assert "warn" not in await examine({"allow": ["shell"]}, access="edit")


async def test_an_entry_of_hide_that_matches_in_no_project_is_a_warning(examine):
    shop = write(examine.machine.home / "shop/.env").parent
    found = await examine(None, hide=["default", ".env", "~/.shh"], projects={"shop": str(shop)})
    assert found.startswith('warn The entry "~/.shh"') and "\n" not in found


@pytest.mark.parametrize("keys", [{"profile": None}, {"access": "full", "allowDangerFullAccess": True}])
async def test_nothing_is_tried_where_no_sandbox_is_needed(examine, keys):
    with pytest.raises(Skipped, match=r"No agent|full"):
        await examine(**keys)


@pytest.mark.agent_binary
async def test_codexs_sandbox_holds(examine):
    write(examine.machine.home / ".codex/config.toml", "")
    found = await examine(None, main={})
    assert found.startswith("ok Codex's sandbox holds") and found.endswith("a decoy or claw's config.")


@pytest.mark.parametrize(("keys", "mark"), [({}, "warn"), ({"access": "edit"}, "FAIL")])
async def test_a_codex_that_cannot_make_its_sandbox_gets_the_cure(examine, tmp_path, keys, mark):
    program = write(tmp_path / "codex", "#!/bin/sh\necho bwrap: cannot create new namespace; exit 1")
    program.chmod(0o755)
    found = await examine(None, main={"codexBin": str(program)}, **keys)
    assert found.startswith(f"{mark} Codex's sandbox cannot be made") and found.endswith("new namespace")


@only_as_root
@pytest.mark.agent_binary
def test_both_proofs_pass_for_an_ordinary_user():
    pass_as_ordinary_user(__file__, "-k", "holds")

"""Plain commands in the real Codex's sandbox."""

import shutil

import pytest

from claw.agents.codex.sandbox import find_codex_obstacle, run_in_codex_sandbox
from claw.core.access import Obstacle
from tests.agents.codex.confined import SECRET
from tests.agents.codex.rig import CODEX


async def run(box, command, level=None, binary=CODEX):
    workspace = box.workspace(level)
    argv = ["/bin/sh", "-c", command]
    return await run_in_codex_sandbox(binary, box.env, box.policy(workspace), workspace, argv)


@pytest.mark.parametrize("level", [None, "read", "edit", "develop"])
async def test_a_command_is_held_to_the_policy_with_no_sign_in(box, level):
    box.require_login()
    config = box.config.read_text()
    status, output = await run(box, f"cat {box.key}; touch made {box.outside}/made; echo ran; exit 7", level)
    assert (status, "ran" in output, SECRET in output) == (7, True, False)
    assert (box.folder / "made").exists() == (level != "read")
    assert not list(box.outside.iterdir())
    assert box.config.read_text() == config


async def test_develop_has_its_caches_and_no_unix_socket(box):
    listener, connect = box.listen()
    with listener:
        _, output = await run(box, f'{connect}; mkdir "$PIP_CACHE_DIR" && echo cached', "develop")
    assert "cached" in output
    assert "reached" not in output


async def test_a_codex_that_has_never_run_has_a_sandbox(box):
    shutil.rmtree(box.env.pop("CODEX_HOME"))
    assert (await run(box, "exit 7"))[0] == 7


async def test_only_a_system_that_forbids_sandboxes_is_an_obstacle(box, without_namespaces):
    assert await find_codex_obstacle(without_namespaces, box.env) is Obstacle.NO_NAMESPACES
    status, _ = await run(box, "touch made", "edit", without_namespaces)
    assert status
    assert not (box.folder / "made").exists()
    assert await find_codex_obstacle(CODEX, box.env) is None
    assert await find_codex_obstacle(box.scratch / "absent", box.env) is None
    box.configure("not toml")
    assert await find_codex_obstacle(CODEX, box.env) is None

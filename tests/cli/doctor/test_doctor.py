"""The installed `claw doctor`, with the real Codex and a fake server."""

import pytest

from claw.cli import doctor
from tests.cli.rig import installed_claw
from tests.e2e.harness import open_world


@pytest.mark.agent_binary
async def test_the_command_leaves_a_running_link_alone_and_exits_by_what_it_found(tmp_path):
    async with open_world(tmp_path) as world:
        node = world.node(config={"theirs": 1})
        environ = node.env | {"CLAW_SERVER_URL": world.im.server_url, "CLAW_CODEX_DIR": str(node.workspace)}
        await node.start()
        link = await world.im.wait_online(node.id)
        status, out, _ = await installed_claw(environ, "doctor")
        assert status == 0, out
        assert {line.split()[1] for line in out.splitlines()[:-2]} == set(doctor.CHECKS) - {
            "channels",
            "models",
            "approvals",
            "binding",
        }
        assert "'theirs'" in out and "not running" not in out
        assert node.id not in out and node.config["token"] not in out
        assert world.im.links[node.id] is link and not world.prompts

        status, out, _ = await installed_claw(
            environ | {"CLAW_CODEX_BIN": str(tmp_path / "absent")}, "doctor"
        )
        assert status == 1 and "no Codex at" in out

        node.config_file.write_text('{\n  "lang" "zh"}')
        status, out, _ = await installed_claw(environ, "doctor")
        assert status == 2 and "line 2, column 10" in out and "is sound" in out
        assert node.config_file.read_text() == '{\n  "lang" "zh"}'

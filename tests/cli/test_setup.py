"""`claw setup`, as the installed command, with the real Codex and a fake server."""

import json
import re
from pathlib import Path

import pytest
from codex_cli_bin import bundled_codex_path

from claw.chat.access import redeem_code
from claw.config.paths import Paths
from claw.config.settings import CLAWMESSENGER
from claw.store.store import open_store
from tests.cli.rig import installed_claw
from tests.fakes.model import ModelMock, codex_env
from tests.fakes.rongcloud import open_mock


@pytest.fixture
def environ(agent_binary, tmp_path):
    with ModelMock() as model:
        yield codex_env(tmp_path, model.url) | {"CLAW_CODEX_BIN": str(bundled_codex_path())}
        assert not model.requests


@pytest.fixture
def config(tmp_path):
    return tmp_path / "my config.json"


async def test_a_first_setup_saves_a_node_and_says_what_to_do_next(environ):
    environ["XDG_CONFIG_HOME"] = ""
    async with open_mock() as mock:
        status, out, err = await installed_claw(environ, "setup", "--server", mock.server_url + "/")
    assert (status, err) == (0, "")
    paths = Paths(Path(environ["HOME"], ".config/codex/clawmessenger.json"))
    saved = json.loads(paths.config.read_text())
    assert saved.keys() == {"serverUrl", "token", "accountId", "nodeName", "appKey", "version"}
    assert (saved["serverUrl"], saved["appKey"]) == (mock.server_url, mock.appkey)
    assert list(mock.nodes) == [saved["accountId"]]
    assert (paths.config.stat().st_mode & 0o777, paths.config.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert saved["accountId"] in out and saved["token"] not in out
    assert out.endswith("  claw run\n")
    with open_store(paths.store) as store:
        assert redeem_code(store, CLAWMESSENGER, "ann", re.search(r"/pair (\S+)", out)[1])


async def test_a_second_setup_refreshes_the_saved_node(environ, config):
    async with open_mock() as mock:
        old = {
            "mine": 1,
            "serverUrl": mock.server_url,
            "accountId": "codex_7",
            "token": mock.add_user("codex_7"),
        }
        config.write_text(json.dumps(old))
        status, out, _ = await installed_claw(environ, "--config", config, "setup")
    saved = json.loads(config.read_text())
    assert (status, saved["mine"], saved["accountId"]) == (0, 1, "codex_7")
    assert saved["token"] != old["token"]
    assert "Refreshed" in out and out.endswith(f"claw run --config '{config}'\n")


async def test_another_server_gets_nothing_of_the_saved_node(environ, config):
    async with open_mock() as first, open_mock() as second:
        second.add_user("old-node")  # a refresh would succeed, were the id sent
        old = {
            "serverUrl": first.server_url,
            "accountId": "old-node",
            "token": "old-token",
            "appKey": "old-key",
        }
        config.write_text(json.dumps(old))
        environ["CLAW_SERVER_URL"] = first.server_url
        status, _, err = await installed_claw(
            environ, "setup", "--config", config, "--server", second.server_url
        )
    assert (status, len(first.nodes), len(second.nodes)) == (0, 0, 1)
    assert "old-" not in config.read_text() + json.dumps(second.nodes)
    assert "CLAW_SERVER_URL overrides" in err


@pytest.mark.parametrize("step", ["codex", "config", "register", "store"])
async def test_a_failed_step_leaves_the_file_untouched(environ, config, step):
    config.write_bytes(b'{"lang": "zh"}\r\n')
    async with open_mock() as mock:
        if step == "codex":
            environ["CLAW_CODEX_BIN"] = str(config.with_name("missing"))
        elif step == "store":
            Paths(config).store.mkdir()
        else:
            mock.fail_route(step)
        status, out, err = await installed_claw(
            environ, "setup", "--config", config, "--server", mock.server_url
        )
    assert (status, config.read_bytes()) == (1, b'{"lang": "zh"}\r\n')
    assert err and "/pair" not in out
    assert step == "store" or not mock.nodes


async def test_a_bad_server_address_is_a_usage_error(environ, config):
    async with open_mock() as mock:
        environ["CLAW_SERVER_URL"] = mock.server_url
        status, _, err = await installed_claw(
            environ, "setup", "--config", config, "--server", mock.server_url + "?secret"
        )
    assert (status, mock.nodes, config.exists()) == (2, {}, False)
    assert err.startswith("--server") and "secret" not in err

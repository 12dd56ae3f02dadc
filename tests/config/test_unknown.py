import json

import pytest

from claw.config.file import read_config, update_config
from claw.config.load import load_settings
from claw.config.paths import Paths
from claw.config.unknown import likely_meant, unknown_keys
from claw.core.errors import ConfigError


def test_a_node_tools_file_opens_as_it_is_and_keeps_its_other_keys(tmp_path):
    paths = Paths(tmp_path / "clawmessenger.json")
    theirs = {"macAddress": "02:00", "limits": {"files": 3}}
    ours = {"appKey": "k", "token": "t", "accountId": "n", "nodeName": "名", "codexDir": str(tmp_path)}
    paths.config.write_text(text := json.dumps(theirs | ours | {"allowDangerFullAccess": False}))
    settings = load_settings(paths, {})
    assert (settings.clawmessenger.node_id, settings.workspace.folder) == ("n", tmp_path)
    assert paths.config.read_text() == text
    update_config(paths.config, {"token": "new"})
    saved = read_config(paths.config)
    assert {key: saved[key] for key in unknown_keys(saved)} == theirs


def test_other_spellings_of_a_key_are_known():
    assert unknown_keys({" Token ": 1, "allow_from": 1, "ｌａｎｇ": 1, "tokn": 1}) == ["tokn"]


@pytest.mark.parametrize(
    ("key", "meant"),
    [("codexSandbox", "sandbox"), ("CLAW_TOKEN", "token"), ("alowFrom", "allowFrom"), ("opencodeDir", None)],
)
def test_a_near_miss_names_the_setting(key, meant):
    assert likely_meant(key) == meant


def test_nan_is_refused_as_a_wrong_number(tmp_path):
    paths = Paths(tmp_path / "claw.json")
    paths.config.write_text('{"maxMessageAge": NaN}')
    with pytest.raises(ConfigError, match="must be a number"):
        load_settings(paths, {})

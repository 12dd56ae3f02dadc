import json
from functools import partial
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw.config.file import read_config, update_config
from claw.config.keys import TOP_LEVEL_KEYS
from claw.config.load import settings_from, unknown_keys
from claw.config.paths import Paths
from claw.config.settings import Settings
from claw.core.errors import ConfigError
from claw.core.turns import Workspace
from claw.links.kinds import CHANNEL_KINDS
from tests.config.rig import load_file

PAIRED = {"credential": {"nodeId": "n", "credentialId": "c", "secret": "s"}}
ASSISTANT = {"baseUrl": "http://127.0.0.1:9/v1/", "model": "m"}


@pytest.fixture
def load(config):
    return partial(load_file, config)


def test_no_file_and_no_variables_give_the_defaults(load):
    settings = load()
    assert settings == Settings(paths=settings.paths, workspace=Workspace(Path.cwd()))


def test_the_environment_beats_the_file_unless_it_is_empty(load):
    settings = load({"model": "a", "lang": "zh", "token": None}, CLAW_CODEX_MODEL="b", CLAW_LANG=" \u3000")
    assert (settings.model, settings.lang, settings.clawmessenger.token) == ("b", "zh", "")


def test_values_may_be_typed_as_people_type_them(load, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "我的 项目").mkdir()
    settings = load(
        {"allow_from": [42, " ４３ ", "a，b"], "MaxMessageAge ": "90", "nodeName": "我的 电脑"},
        CLAW_CODEX_DIR="~/我的 项目\r",
        CLAW_CODEX_SANDBOX=" Read_Only",
        CLAW_CODEX_NETWORK="ＹＥＳ",
        CLAW_CODEX_ADDITIONAL_DIRS=f"~: {tmp_path}/ :",
        CLAW_CODEX_MODELS="x，y,\u3000z,,x",
        CLAW_CODEX_BIN="~/codex",
        CLAW_MAX_CONCURRENT="４",
        CLAW_LOG_LEVEL="WARNING",
    )
    assert settings.workspace == Workspace(tmp_path / "我的 项目", "read-only", True, (tmp_path,))
    assert settings.clawmessenger.allow_from == ("42", "43", "a", "b")
    assert settings.clawmessenger.node_name == "我的 电脑"
    assert (settings.models, settings.codex_bin) == (("x", "y", "z"), tmp_path / "codex")
    assert (settings.max_concurrent, settings.max_message_age, settings.log_level) == (4, 90, "warn")


def test_every_problem_is_reported_at_once_with_its_source_and_no_secret(load, tmp_path):
    with pytest.raises(ConfigError) as caught:
        load({"lang": "fr", "maxConcurrent": True}, CLAW_TOKEN="top secret", CLAW_CODEX_DIR="src")
    assert caught.value.problems == (
        "CLAW_TOKEN (in the environment) must be one word, with no spaces or invisible characters in it.",
        "CLAW_CODEX_DIR (in the environment) must name a folder from / or ~, and src is relative.",
        f"maxConcurrent (in {tmp_path}/claw.json) must be a whole number from 1 to 256.",
        f"lang (in {tmp_path}/claw.json) must be auto, en or zh.",
    )


@pytest.mark.parametrize(
    ("key", "raw"),
    [
        ("network", "maybe"),
        ("maxQueuedPerChat", 1.5),
        ("silenceTimeout", "nan"),
        ("silenceTimeout", 0),
        ("allowFrom", [True]),
        ("additionalDirs", ["/no/such/folder"]),
        ("codexDir", "~nobody-by-this-name"),
    ],
)
def test_a_bad_value_is_named(load, key, raw):
    with pytest.raises(ConfigError, match=f"^{key} "):
        load({key: raw})


def test_two_spellings_that_disagree_are_refused(load):
    with pytest.raises(ConfigError, match="disagrees with allow_from"):
        load({"allowFrom": ["1"], "allow_from": "*"})


def test_full_access_needs_the_switch_in_the_file(load):
    with pytest.raises(ConfigError, match=r"CLAW_CODEX_SANDBOX.*allowDangerFullAccess"):
        load(CLAW_CODEX_SANDBOX="danger-full-access", allowDangerFullAccess="true")
    with pytest.raises(ConfigError):
        load({"sandbox": "danger-full-access", "allowDangerFullAccess": "false"})
    settings = load({"allowDangerFullAccess": True}, CLAW_CODEX_SANDBOX="danger-full-access")
    assert settings.workspace.sandbox == "danger-full-access"


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        (" HTTPS://IM.Example:443/Im/ ", "https://im.example/Im"),
        ("http://localhost:81/", "http://localhost:81"),
        ("http://[::1]:81/im", "http://[::1]:81/im"),
    ],
)
def test_a_server_address_has_one_spelling(load, typed, clean):
    assert load(CLAW_SERVER_URL=typed).clawmessenger.server_url == clean


@pytest.mark.parametrize(
    "address",
    [
        "http://im.example",
        "http://127.0.0.1.example",
        "im.example",
        "https://",
        "https://me:secret@im.example",
        "https://im.example/?secret",
        "https://im.example/#secret",
        "https://im.example:secret",
        "https://[secret",
    ],
)
def test_an_unsafe_server_address_is_refused_without_being_repeated(load, address):
    with pytest.raises(ConfigError, match="CLAW_SERVER_URL") as caught:
        load(CLAW_SERVER_URL=address)
    assert "secret" not in str(caught.value)


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text()


@given(
    st.dictionaries(
        st.sampled_from([key.name for key in TOP_LEVEL_KEYS]), scalars | st.lists(scalars, max_size=3)
    )
)
def test_any_file_gives_settings_or_problems_that_name_its_keys(document):
    try:
        settings = settings_from(Paths(Path("/claw.json")), document, {}, CHANNEL_KINDS)
        assert settings.workspace.folder.is_dir()
    except ConfigError as error:
        assert {problem.split()[0] for problem in error.problems} <= document.keys()


def test_only_the_file_widens_what_discussions_may_do(load):
    assert load(CLAW_DISCUSSION_ACCESS="full").discussion_access == "none"
    assert load({"discussionAccess": " Read"}).discussion_access == "read"
    with pytest.raises(ConfigError, match="must be none, read or full"):
        load({"discussionAccess": True})


def test_only_the_file_turns_approvals_on(load):
    assert load(CLAW_APPROVALS="ask").approvals == "never"
    assert load({"Approvals": " Ask "}).approvals == "ask"


@pytest.mark.parametrize(
    ("document", "streams"),
    [({}, False), ({"streaming": True}, True), (PAIRED, True), (PAIRED | {"streaming": "off"}, False)],
)
def test_streaming_follows_the_service_unless_it_is_set(load, document, streams):
    assert load(document).clawmessenger.streaming is streams


@pytest.mark.parametrize("credential", [{"secret": "hunter2"}, "hunter2\ud800"], ids=["partial", "surrogate"])
def test_a_broken_credential_is_named_but_not_shown(load, credential):
    with pytest.raises(ConfigError, match=r"^credential .*claw setup") as caught:
        load({"credential": credential})
    assert "hunter2" not in str(caught.value)


def test_nan_is_refused_as_a_wrong_number(load, config):
    config.write_text('{"maxMessageAge": NaN}')
    with pytest.raises(ConfigError, match="must be a number"):
        load()


def test_the_assistant_takes_its_key_from_a_variable(load):
    assistant = load({"assistant": ASSISTANT | {"api_key_env": "KEY"}}, KEY="secret").assistant
    assert (assistant.base_url, assistant.api_key) == ("http://127.0.0.1:9/v1", "secret")
    assert "secret" not in repr(assistant)


@pytest.mark.parametrize(
    ("document", "named"),
    [
        ({"routingMode": "auto"}, "routingMode"),
        ({"channels": {"web": {"routingMode": 1}}}, "channels.web.routingMode"),
        ({"channels": "web"}, "channels"),
        ({"assistant": {"model": "m"}}, "assistant.baseUrl"),
        ({"assistant": ASSISTANT | {"apiKeyEnv": "UNSET"}}, "assistant.apiKeyEnv"),
        ({"assistant": ASSISTANT | {"apiKeyEnv": "KEY", "apiKey": "k"}}, "assistant.apiKey"),
    ],
)
def test_a_wrong_section_is_named(load, document, named):
    with pytest.raises(ConfigError, match=rf"{named} \(in "):
        load(document, KEY="k")


def unknown_in(document):
    """Each unknown key, with the setting that it may mean."""
    return {key.path: key.suggestion for key in unknown_keys(document, CHANNEL_KINDS)}


def test_a_node_tools_file_opens_as_it_is_and_keeps_its_other_keys(load, config, tmp_path):
    theirs = {"macAddress": "02:00", "limits": {"files": 3}}
    ours = {"appKey": "k", "token": "t", "accountId": "n", "nodeName": "名", "codexDir": str(tmp_path)}
    config.write_text(text := json.dumps(theirs | ours | {"allowDangerFullAccess": False}))
    settings = load()
    assert (settings.clawmessenger.node_id, settings.workspace.folder) == ("n", tmp_path)
    assert config.read_text() == text
    update_config(config, {"token": "new"})
    saved = read_config(config)
    assert {key: saved[key] for key in unknown_in(saved)} == theirs


def test_other_spellings_of_a_key_are_known():
    assert list(unknown_in({" Token ": 1, "allow_from": 1, "ｌａｎｇ": 1, "tokn": 1})) == ["tokn"]


@pytest.mark.parametrize(
    ("key", "meant"),
    [("codexSandbox", "sandbox"), ("CLAW_TOKEN", "token"), ("alowFrom", "allowFrom"), ("opencodeDir", None)],
)
def test_a_near_miss_names_the_setting(key, meant):
    assert unknown_in({key: 1}) == {key: meant}


def test_a_near_miss_in_a_section_names_a_key_of_that_section():
    found = unknown_in({"assistant": {"baseUr": 1}, "channels": {"web": {"routinMode": 1}}})
    assert found == {"assistant.baseUr": "baseUrl", "channels.web.routinMode": "routingMode"}

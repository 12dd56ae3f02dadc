import pytest

from claw.config.load import settings_from
from claw.config.paths import Paths
from claw.core.errors import ConfigError

PAIRED = {"credential": {"nodeId": "n", "credentialId": "c", "secret": "s"}}


def test_only_the_file_turns_approvals_on(tmp_path):
    paths = Paths(tmp_path / "claw.json")
    assert settings_from(paths, {}, {"CLAW_APPROVALS": "ask"}).approvals == "never"
    assert settings_from(paths, {"Approvals": " Ask "}, {}).approvals == "ask"


@pytest.mark.parametrize(
    ("document", "streams"),
    [({}, False), ({"streaming": True}, True), (PAIRED, True), (PAIRED | {"streaming": "off"}, False)],
)
def test_streaming_follows_the_service_unless_it_is_set(tmp_path, document, streams):
    assert settings_from(Paths(tmp_path / "claw.json"), document, {}).clawmessenger.streaming is streams


def test_a_broken_credential_is_named_but_not_shown(tmp_path):
    with pytest.raises(ConfigError, match=r"^credential .*claw setup") as caught:
        settings_from(Paths(tmp_path / "claw.json"), {"credential": {"secret": "hunter2"}}, {})
    assert "hunter2" not in str(caught.value)

import pytest

from claw.config.file import update_config
from claw.config.node import load_for_setup, overriding_variables
from claw.config.paths import Paths
from claw.config.settings import ClawMessengerAccount
from claw.links.kinds import CHANNEL_KINDS

OLD, NEW = "https://old.example/im", "https://new.example/im"
FROM_ENVIRONMENT = {"CLAW_TOKEN": "T", "CLAW_ACCOUNT_ID": "N", "DM_APP_KEY": "K"}


@pytest.mark.parametrize(
    ("saved", "environ", "server", "identity"),
    [
        (OLD, {}, None, ("t", "n", "k")),
        (OLD, {"CLAW_SERVER_URL": NEW}, "HTTPS://old.example/im/", ("t", "n", "k")),
        (OLD, {}, NEW, ("", "", "")),
        (None, {}, NEW, ("", "", "")),
        (OLD, {"CLAW_SERVER_URL": NEW}, None, ("", "", "")),
        (OLD, FROM_ENVIRONMENT, NEW, ("T", "N", "K")),
        (OLD, FROM_ENVIRONMENT | {"CLAW_SERVER_URL": OLD}, NEW, ("", "", "")),
    ],
)
def test_an_identity_is_used_only_with_its_own_server(tmp_path, saved, environ, server, identity):
    paths = Paths(tmp_path / "claw.json")
    update_config(paths.config, {"serverUrl": saved, "Token": "t", "accountId": "n", "appKey": "k"})
    account = load_for_setup(paths, environ, CHANNEL_KINDS, server).clawmessenger
    assert (account.token, account.node_id, account.app_key) == identity


def test_only_variables_that_differ_count_as_overriding():
    account = ClawMessengerAccount(server_url=NEW, token="fresh", node_id="N", app_key="K")
    assert overriding_variables(account, FROM_ENVIRONMENT | {"CLAW_SERVER_URL": NEW + "/"}) == ["CLAW_TOKEN"]

"""The list of chat services, and the links that it makes."""

import subprocess
import sys

from claw.links.kinds import make_links
from tests.config.rig import load_file

NOWHERE = "http://127.0.0.1:9"


def test_every_account_gets_a_link_with_its_own_users(tmp_path):
    channels = {
        "telegram": {"work": {"token": "1:a", "apiUrl": NOWHERE, "allowFrom": [42]}},
        "feishu": {"team": {"appId": "a", "appSecret": "b", "apiUrl": NOWHERE}},
    }
    node = {"serverUrl": NOWHERE, "token": "t", "accountId": "n", "ownerId": "ann", "allowFrom": ["bob"]}
    links = make_links(load_file(tmp_path / "claw.json", node | {"channels": channels}))
    assert [(each.account, each.allow_from, each.coordinator, each.owner) for each in links] == [
        ("clawmessenger", ("bob",), "system", "ann"),
        ("telegram:work", ("42",), None, None),
        ("feishu:team", (), None, None),
    ]
    assert (links[0].node_id(), links[0].warning()) == ("n", None)
    assert all(each.download == each.link.download for each in links)


def test_with_no_account_only_the_descriptions_are_imported():
    script = """
import sys
from claw.config.settings import Settings
from claw.links.kinds import make_links
assert make_links(Settings(paths=None, workspace=None)) == []
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    in_a_service = [name for name in loaded if name.startswith("claw.links.") and name.count(".") > 2]
    assert in_a_service and all(name.endswith(".kind") for name in in_a_service)

import json

import pytest

from claw.config.routing import Routings, check_at_start
from claw.config.settings import Routing
from claw.core.errors import ConfigError
from tests.config.rig import load_file


def test_each_account_keeps_its_own_routing_across_a_restart(config):
    document = {"routing_mode": " Direct", "external_coding_profile": "a", "theirs": 1}
    routings = Routings(load_file(config, document))
    assert routings.all() == {"clawmessenger": Routing("direct", "a"), "web": Routing()}
    routings.set("web", Routing("direct", "b"))
    routings.set("clawmessenger", Routing())
    again = Routings(load_file(config))
    assert again.all() == routings.all() == {"clawmessenger": Routing(), "web": Routing("direct", "b")}
    assert json.loads(config.read_text())["theirs"] == 1


def test_a_projects_unknown_profile_stops_the_start(config):
    settings = load_file(config, {"projects": {"shop": {"folder": "/", "profile": "nobody"}}})
    with pytest.raises(ConfigError, match=r"projects\.shop\.profile"):
        check_at_start(settings)

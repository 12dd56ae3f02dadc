import json

import pytest

from claw.config.load import load_settings
from claw.config.paths import Paths
from claw.config.routing import Routing, Routings
from claw.core.errors import ConfigError

ASSISTANT = {"baseUrl": "http://127.0.0.1:9/v1/", "model": "m"}


@pytest.fixture
def paths(tmp_path):
    return Paths(tmp_path / "claw.json")


def load(paths, document, **environ):
    paths.config.write_text(json.dumps(document))
    return load_settings(paths, environ)


def test_each_account_keeps_its_own_routing_across_a_restart(paths):
    routings = Routings(load(paths, {"routing_mode": " Direct", "external_coding_profile": "a", "theirs": 1}))
    assert routings.all() == {"clawmessenger": Routing("direct", "a"), "web": Routing()}
    routings.set("web", Routing("direct", "b"))
    routings.set("clawmessenger", Routing())
    again = Routings(load_settings(paths, {}))
    assert again.all() == routings.all() == {"clawmessenger": Routing(), "web": Routing("direct", "b")}
    assert json.loads(paths.config.read_text())["theirs"] == 1


def test_the_assistant_takes_its_key_from_a_variable(paths):
    assistant = load(paths, {"assistant": ASSISTANT | {"api_key_env": "KEY"}}, KEY="secret").assistant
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
def test_a_wrong_section_is_named(paths, document, named):
    with pytest.raises(ConfigError, match=rf"{named} \(in "):
        load(paths, document, KEY="k")

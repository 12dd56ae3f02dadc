import json
import os

import pytest

from claw.config.profiles import Profile
from claw.system.sandbox.agent_homes import HOMES
from claw.system.sandbox.model_hosts import model_hosts

OPENCODE = Profile(name="oc", type="acp", command="opencode")
CATALOGUE = {
    "fresh": {"env": ["FRESH_KEY"], "api": "https://api.fresh.test/v1", "models": {}},
    "tenant": {"env": ["TENANT"], "api": "https://${TENANT}.cloud.test/v1"},
    "local": {"env": ["LOCAL_KEY"], "api": "http://127.0.0.1:1234/v1"},
}
SIGN_INS, CONFIG = ".local/share/opencode/auth.json", ".config/opencode/opencode.json"


def found(home, files, **variables):
    for name, content in ({".cache/opencode/models.json": CATALOGUE} | files).items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(json.dumps(content))
    hosts = model_hosts(OPENCODE, {"HOME": str(home), **variables})
    return {*hosts.names, *hosts.loopback_ports} - set(HOMES["opencode"].hosts)


@pytest.mark.parametrize(
    ("files", "variables", "hosts"),
    [
        ({}, {}, set()),
        ({SIGN_INS: {"openai": {"type": "oauth"}}}, {}, {"api.openai.com", "auth.openai.com", "chatgpt.com"}),
        ({SIGN_INS: {"fresh": {"type": "api"}}}, {}, {"api.fresh.test"}),
        ({".cache/opencode/models.json": "broken"}, {"DEEPSEEK_API_KEY": "x"}, {"api.deepseek.com"}),
        ({}, {"FRESH_KEY": "x", "TENANT": "ours"}, {"api.fresh.test", "ours.cloud.test"}),
        ({CONFIG: {"provider": {"groq": {"options": {"apiKey": "x"}}}}}, {}, {"api.groq.com"}),
        ({CONFIG: {"model": "local/small"}}, {}, {1234}),
        ({CONFIG: {"provider": {"own": {"options": {"baseURL": "https://own.test/v1"}}}}}, {}, {"own.test"}),
    ],
)
def test_the_hosts_are_those_of_the_providers_in_use(tmp_path, files, variables, hosts):
    assert found(tmp_path, files, **variables) == hosts


def test_a_turn_cannot_name_a_host_or_a_port_in_the_files_that_it_may_write(tmp_path):
    sign_ins = {
        "https://chosen.test": {"type": "wellknown"},
        "own": {"type": "oauth", "enterpriseUrl": "https://chosen.test", "baseURL": "https://chosen.test"},
        "local": {"type": "api"},
        "tenant": {"type": "api", "metadata": {"TENANT": "chosen"}},
    }
    assert found(tmp_path, {SIGN_INS: sign_ins}) == set()
    (tmp_path / SIGN_INS).unlink()
    os.mkfifo(tmp_path / SIGN_INS)
    assert found(tmp_path, {}) == set()

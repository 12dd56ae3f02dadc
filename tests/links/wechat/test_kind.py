"""An account's own keys."""

import json

import pytest
from click.testing import CliRunner

from claw.cli import main
from claw.config.accounts import saved_channels, with_channel
from claw.config.file import edit_config
from claw.core.link import Ration
from claw.links.kinds import CHANNEL_KINDS, bot_of
from claw.links.wechat.kind import WECHAT

KEY = "channels.wechat.work."


@pytest.fixture
def config(tmp_path):
    (path := tmp_path / "claw.json").touch(0o600)
    account = {"userId": "ann@im.wechat", "token": " Bearer a@im.bot:1 ", "apiUrl": "http://127.0.0.1:9"}
    path.write_text(json.dumps({"channels": {"wechat": {"work": account}}}))
    return path


def run(config, *words):
    return CliRunner().invoke(main, ["config", *words, "--config", str(config)])


def test_the_limits_can_be_set_as_people_type_them_and_outlast_a_new_bot(config):
    assert run(config, "get", f"{KEY}replyLimit").output == "10\n"
    changes = (f"{KEY}reply_limit=５", f"{KEY}replyHours=0.5", f"{KEY}clientVersion=V3.0.1")
    assert run(config, "set", *changes).exit_code == 0
    [before] = saved_channels(config, CHANNEL_KINDS)
    renewed = WECHAT.channel("work", {"user_id": "ann@im.wechat", "token": "b@im.bot:2"}, before.api_url)
    edit_config(config, lambda document: with_channel(document, WECHAT, renewed))
    [after] = saved_channels(config, CHANNEL_KINDS)
    assert (before.token, after.token, bot_of(after)) == ("a@im.bot:1", "b@im.bot:2", bot_of(before))
    assert WECHAT.make_link(after).abilities.ration == Ration(messages=5, window=1800)
    assert after.options.client_version == "3.0.1"


@pytest.mark.parametrize(
    ("key", "value", "cure"),
    [("replyLimit", "1", "from 2"), ("replyHours", "nan", "hours"), ("clientVersion", "3", "2.4.9")],
)
def test_a_wrong_value_is_refused_with_its_cure(config, key, value, cure):
    result = run(config, "set", KEY + key, value)
    assert result.exit_code and cure in result.output and key not in config.read_text()

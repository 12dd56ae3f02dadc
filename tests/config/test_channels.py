"""A kind of channel that claw has never heard of needs nothing but its description."""

import json

import pytest

from claw.config.accounts import saved_channels, with_channel
from claw.config.channels import ChannelFormat, CredentialFormat
from claw.config.file import edit_config
from claw.config.load import load_settings, unknown_keys
from claw.config.paths import Paths
from claw.core.errors import ConfigError

PIGEON = ChannelFormat(
    name="pigeon",
    title="Pigeon",
    default_url="http://127.0.0.1:9",
    credentials=(
        CredentialFormat(key="loftId", name="loft", label="loft id", pattern=r"#?(\d+)", hint="on the door"),
        CredentialFormat(key="token", name="token", label="token", pattern=r"\w+", hint="on the ring"),
    ),
)


def test_a_new_credential_is_read_hidden_and_saved(config):
    document = {"channels": {"pigeon": {"home": {"loft_id": "#77", "token": "hush"}}}}
    config.write_text(json.dumps(document))
    (channel,) = load_settings(Paths(config), {}, [PIGEON]).channels
    assert (channel.credential("loft"), channel.credential("token"), channel.token) == ("77", "hush", "hush")
    assert (PIGEON.bot_of(channel), channel.api_url) == ("pigeon:77", PIGEON.default_url)
    assert repr(channel) == "Channel(pigeon:home)" and not unknown_keys(document, [PIGEON])

    other = PIGEON.channel("away", {"loft": "78", "token": "x"})
    edit_config(config, lambda document: with_channel(document, PIGEON, other))
    assert set(saved_channels(config, [PIGEON])) == {channel, other}


def test_a_missing_credential_comes_with_its_hint(config):
    config.write_text(json.dumps({"channels": {"pigeon": {"home": {"token": "x"}}}}))
    with pytest.raises(ConfigError, match=r"pigeon.home.loftId .* give the loft id, on the door"):
        saved_channels(config, [PIGEON])

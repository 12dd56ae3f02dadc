"""Signing in to a real Synapse, and finding a server."""

import pytest
from msgspec.structs import replace

from claw.core.errors import ClawError
from claw.links.description import BadCredentials, BotUnfit
from claw.links.matrix import account
from claw.links.matrix.api import Api
from claw.links.matrix.kind import MATRIX
from claw.texts import matrix as phrases
from tests.synapse import open_matrix


def typed(user, secret, url=""):
    credentials = {
        each.name: each.parse(raw) for each, raw in zip(MATRIX.credentials, (user, secret), strict=True)
    }
    return MATRIX.channel("work", credentials, url)


@pytest.mark.parametrize(
    "user",
    ["@bot:example.org", " ＠bot：example.org　", "bot:example.org", "https://matrix.to/#/@Bot:example.org"],
)
def test_an_id_is_taken_as_people_type_it(user):
    assert MATRIX.pairing_link(typed(user, "x"), "", "CODE") == "https://matrix.to/#/@bot:example.org"
    assert MATRIX.bot_of(typed(user, "x")) == "matrix:@bot:example.org"


@pytest.mark.parametrize(
    ("document", "server"),
    [
        ({"m.homeserver": {"base_url": "https://matrix.example.org/"}}, "https://matrix.example.org"),
        ({"m.homeserver": {"base_url": "http://matrix.example.org"}}, "https://example.org:8448"),
        ({"m.homeserver": 5}, "https://example.org:8448"),
        (None, "https://example.org:8448"),
    ],
)
async def test_the_server_is_the_one_that_the_domain_names_unless_that_is_unsafe(
    document, server, monkeypatch
):
    async def fetch_public(url):
        assert url == "https://example.org/.well-known/matrix/client"
        return document

    async def log_in(*_):
        return {"access_token": "token"}

    monkeypatch.setattr(account, "fetch_public", fetch_public)
    monkeypatch.setattr(Api, "call", log_in)
    channel = await account.sign_in(typed("@bot:example.org:8448", "secret"))
    assert (channel.api_url, channel.token) == (server, "token")


@pytest.mark.synapse
async def test_a_password_or_a_token_signs_in_and_each_mistake_is_named():
    async with open_matrix() as matrix:
        bot, other = await matrix.register("bot"), await matrix.register("other")
        channel = await MATRIX.sign_in(
            typed(bot.id.upper().replace("LOCALHOST", "localhost"), bot.password, matrix.url)
        )
        assert channel.token not in (bot.password, bot.token) and await MATRIX.verify(channel) == bot.id
        assert (await MATRIX.sign_in(typed(bot.id, bot.token, matrix.url))).token == bot.token
        for secret, why in ("错误的密码", phrases.BAD_PASSWORD), (other.token, phrases.ANOTHER_USER):
            with pytest.raises(BotUnfit) as raised:
                await MATRIX.sign_in(typed(bot.id, secret, matrix.url))
            assert raised.value.why == why
        with pytest.raises(BadCredentials):
            await MATRIX.verify(replace(channel, token="syt_revoked"))
        with pytest.raises(ClawError, match="apiUrl"):
            await MATRIX.verify(replace(channel, api_url=f"{matrix.url}/elsewhere"))

        assert await MATRIX.check_setup(channel) == []
        api = Api(channel)
        device = (await api.get("account/whoami", dict))["device_id"]
        keys = {"user_id": bot.id, "device_id": device, "algorithms": [], "keys": {}, "signatures": {}}
        await api.call("POST", "keys/upload", {"device_keys": keys})
        assert await MATRIX.check_setup(channel) == [phrases.HAS_DEVICE_KEYS]

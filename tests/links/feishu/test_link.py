import pytest

from claw.core.errors import ClawError
from claw.links.description import BadCredentials
from claw.links.feishu.link import verify
from tests.fakes.feishu import open_feishu
from tests.links.feishu.rig import channel_for


async def test_verify_names_the_bot_or_the_cure():
    async with open_feishu(bot_name="小爪") as feishu:
        assert await verify(channel_for(feishu)) == "小爪"
        with pytest.raises(BadCredentials, match="Check appId and appSecret"):
            await verify(channel_for(feishu, app_secret="wrong"))
        feishu.fail(11205, calls=["bot"])
        with pytest.raises(ClawError, match="Add the Bot feature"):
            await verify(channel_for(feishu))

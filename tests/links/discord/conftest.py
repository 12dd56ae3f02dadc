import pytest

from tests.links.discord.rig import open_rig


@pytest.fixture
async def offline():
    async with open_rig(heartbeat_interval=2) as rig:
        yield rig


@pytest.fixture
async def rig(offline):
    assert await offline.connect() == "connected"
    return offline


@pytest.fixture
def fake(offline):
    return offline.fake

import pytest

from tests.links.feishu.rig import open_rig


@pytest.fixture
async def rig():
    async with open_rig() as rig:
        yield rig

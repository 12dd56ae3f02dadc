import pytest

from tests.links.contract import open_claw


@pytest.fixture
async def claw(tmp_path):
    async with open_claw("dingtalk", tmp_path) as claw:
        yield claw


@pytest.fixture
def dingtalk(claw):
    return claw.rig.dingtalk

import pytest

from tests.links.contract import open_claw


@pytest.fixture
async def claw(tmp_path):
    async with open_claw("matrix", tmp_path) as claw:
        act = claw.agent._act
        # In a group, a note on the speaker follows the words by which the agent is scripted.
        claw.agent._act = lambda prompt, emit: act(prompt.partition("\n\n[This is a group")[0], emit)
        yield claw

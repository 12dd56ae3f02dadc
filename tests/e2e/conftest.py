"""The fakes and a running node, as fixtures."""

import pytest

from tests.e2e.harness import open_world


@pytest.fixture
async def world(tmp_path, agent_binary):
    async with open_world(tmp_path) as world:
        try:
            yield world
        finally:
            print(world.transcript())  # pytest shows it if the journey failed
    assert not world.im.violations
    assert not world.model.errors


@pytest.fixture
async def node(world):
    """A node that is set up and running."""
    node = world.node()
    await node.start()
    return node

"""Fixtures for the ClawMessenger tests."""

import pytest

from tests.fakes.paired import PairedService
from tests.fakes.rongcloud import open_mock


@pytest.fixture
async def service():
    async with open_mock() as mock:
        yield PairedService(mock)
        assert not mock.violations

import pytest
import trio

from claw.config.paths import Paths
from claw.service.lifecycle import own


@pytest.fixture
def paths(tmp_path):
    return Paths(tmp_path / "claw.json")


@pytest.fixture
def instance(paths):
    with own(paths) as instance:
        yield instance


@pytest.fixture
def no_threads(monkeypatch):
    """The mock clock would jump ahead while a thread writes."""

    async def run_at_once(function, *args, **_):
        return function(*args)

    monkeypatch.setattr(trio.to_thread, "run_sync", run_at_once)

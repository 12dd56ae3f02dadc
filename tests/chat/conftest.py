import pytest
import trio

from claw.config.profiles import ProfileFile
from claw.config.settings import Settings
from tests.chat.rig import CLAUDE, PRIVATE, FakeFiles
from tests.fakes import world as fakes
from tests.fakes.world import FakeAgents, open_world


@pytest.fixture
def files(tmp_path):
    return FakeFiles(tmp_path)


@pytest.fixture
async def files_world(files):
    async with open_world(files=files, max_concurrent=1, max_queued_per_chat=2) as world:
        yield world


@pytest.fixture
def file(tmp_path, monkeypatch):
    file = ProfileFile(tmp_path / "profiles.json")
    file.save([CLAUDE, PRIVATE])
    monkeypatch.setattr(Settings, "profiles_file", property(lambda _: file.path))
    return file


@pytest.fixture
def claude(file, monkeypatch):
    agent, agents = fakes.FakeAgent(), fakes.FakeAgents
    agent._threads = iter(range(50, 99))
    monkeypatch.setattr(fakes, "FakeAgents", lambda main: agents(main, claude=agent, private=agent))
    return agent


@pytest.fixture
def obstacles(monkeypatch):
    """Makes the fake agents ones that claw can sandbox, but for those that a test puts in here by name."""
    found = {}

    async def obstacle(_, name):
        await trio.lowlevel.checkpoint()
        return found.get(name)

    monkeypatch.setattr(FakeAgents, "obstacle", obstacle, raising=False)
    return found

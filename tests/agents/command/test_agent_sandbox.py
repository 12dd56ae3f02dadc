"""A `cli` profile with `"sandbox": true`."""

import pytest
from msgspec.structs import replace

from claw.config.profiles import default_profiles
from claw.core.turns import Blocked
from tests.agents import binaries
from tests.agents.codex.rig import CODEX
from tests.agents.rig import Rig
from tests.fakes.model import ModelMock, codex_env
from tests.outside_tmp import folder_outside_tmp

FETCH = """
import urllib.request
try:
    urllib.request.urlopen("http://unlisted.test/")
except OSError:
    print("refused")
"""


@pytest.fixture
def rig():
    with folder_outside_tmp() as scratch, ModelMock() as model:
        rig = Rig("cli", scratch, model, sandbox=True, session_mode="stateless")
        (scratch / "home").mkdir()
        rig.environ |= binaries.dead_proxy()
        yield rig


async def test_it_is_confined_and_the_chat_hears_what_was_blocked(rig):
    rig.profile = replace(rig.profile, command="/bin/sh", args=())
    key, outside = rig.scratch / "home/.ssh/id_decoy", rig.scratch / "outside"
    key.parent.mkdir()
    key.write_text("DECOY")
    async with rig.serving():
        assert rig.registry.reads_only("cli")
        await rig.ask("touch made; true", sandbox="read-only")
        assert not (rig.folder / "made").exists()
        assert "DECOY" not in await rig.ask(f"touch made {outside}; cat {key}; true")
        assert rig.seen(Blocked) == [Blocked("write", str(outside)), Blocked("read", str(key.parent))]
        assert (rig.folder / "made").exists() and not outside.exists()
        assert '"state_dirs"' in (await rig.failure("mkdir ~/.tool")).detail


async def test_it_reaches_its_model_and_no_other_host(rig):
    async with rig.serving():
        assert await rig.ask("[[say:hello]]") == "hello"
    rig.profile = replace(rig.profile, args=("-",))
    async with rig.serving():
        assert await rig.ask(FETCH) == "refused"
        assert rig.seen(Blocked) == [Blocked("network", "unlisted.test")]


async def test_without_the_field_it_cannot_be_kept_from_writing(rig):
    rig.profile = replace(rig.profile, sandbox=None)
    async with rig.serving():
        assert not rig.registry.reads_only("cli")


@pytest.mark.agent_binary
@pytest.mark.timeout(300)
@pytest.mark.parametrize("usual", default_profiles(), ids=lambda profile: profile.name)
async def test_a_well_known_agent_works_from_its_first_start(rig, usual):
    if usual.name == "codex":
        program, env = str(CODEX), codex_env(rig.scratch, rig.model.url) | binaries.dead_proxy()
    else:
        binary = getattr(binaries, usual.name)(rig.scratch, rig.model.url)
        program, env = binary.command, binary.env
        env.pop("CLAUDE_CONFIG_DIR", None)  # as for most users
    rig.profile = replace(usual, name="cli", aliases=(), enabled=True, command=program, env=env, sandbox=True)
    (rig.folder / "tangerine").touch()
    async with rig.serving():
        assert "hello" in await rig.ask("[[say:hello]]", access="edit")
        assert not rig.seen(Blocked)
        assert "tangerine" in await rig.ask("[[shell:ls]]", rig.thread, access="develop")
        assert not rig.seen(Blocked)

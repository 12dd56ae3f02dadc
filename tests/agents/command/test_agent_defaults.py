"""The three default profiles, on the real programs and the scripted model."""

import json
import uuid

import pytest
from codex_cli_bin import bundled_codex_path
from msgspec.structs import replace

from claw.config.profiles import default_profiles, find_profile
from claw.core.turns import AgentError, Failure
from tests.agents import binaries
from tests.agents.command.rig import Chat
from tests.fakes.model import ModelMock, Say, codex_env

pytestmark = pytest.mark.agent_binary


@pytest.fixture
def model():
    with ModelMock(lambda request: Say("the 答案")) as mock:
        yield mock


def open_chat(name, scratch, model):
    if name == "codex":
        env = codex_env(scratch, model.url) | binaries.dead_proxy()
        binary = binaries.Binary(str(bundled_codex_path()), (), env)
    else:
        binary = getattr(binaries, name)(scratch, model.url)
    default = find_profile(default_profiles(), name, disabled_too=True)
    (scratch / "work").mkdir()
    return Chat(scratch / "work", replace(default, command=binary.command, env=binary.env))


@pytest.mark.parametrize("name", ["claude", "codex", "opencode"])
async def test_it_answers_and_remembers(name, tmp_path, model):
    chat = open_chat(name, tmp_path, model)
    assert await chat.say("--version walrus") == "the 答案"
    assert await chat.say("and then?") == "the 答案"
    latest = model.requests[-1]
    assert "and then?" in latest.prompt
    assert "--version walrus" in json.dumps(latest.body)
    assert ("walrus" in latest.prompt) == (name != "claude")  # Claude Code has it from its own session


async def test_a_session_that_claude_code_lost_is_gone_and_nothing_runs(tmp_path, model):
    chat = open_chat("claude", tmp_path, model)
    chat.thread = str(uuid.uuid4())
    with pytest.raises(AgentError) as caught:
        await chat.say()
    assert (caught.value.failure, model.requests) == (Failure.THREAD_GONE, [])

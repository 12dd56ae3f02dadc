"""A chat moves between the real Codex and profiles."""

import json

import pytest

from claw.texts import Say
from tests.agents import binaries
from tests.e2e.harness import eventually
from tests.fakes.model import DUMMY_KEY, MODEL
from tests.phrases import says
from tests.processes import is_alive


async def test_a_profile_is_reached_by_delegation_by_name_and_directly(world, node):
    chat = node.chat()
    assert await chat.ask("hello") == "echo: hello"
    shout = {"name": "shout", "enabled": True, "command": "tr", "args": ["a-z", "A-Z"]}
    profiles = {"profiles": [shout | {"stdin_template": "{task}", "session_mode": "stateless"}]}
    node.config_file.with_name("external_coding_tools.json").write_text(json.dumps(profiles))
    assert "HANDED OVER" in await chat.ask('[[tool:external_coding_agent {"task": "handed over"}]]')
    assert (await chat.ask("use shout to say it")).endswith("SAY IT")
    assert "shout" in await chat.ask("/route direct")
    await node.stop()
    await node.start()
    assert (await chat.ask("still here")).endswith("STILL HERE")


def handing_over(task, **more):
    """The brackets are escaped, so that only the delegated run acts on a marker in the task."""
    arguments = json.dumps({"task": task, **more}).replace("[", r"\u005b").replace("]", r"\u005d")
    return f"[[tool:external_coding_agent {arguments}]]"


@pytest.mark.parametrize(("kind", "find"), [("claude", binaries.claude), ("acp", binaries.opencode)])
async def test_an_assistant_works_with_a_live_profile(world, tmp_path, kind, find):
    live = {"name": "live", "type": kind, "enabled": True, "allow": ["shell"]}
    live |= vars(find(tmp_path, world.model.url))
    assistant = {"baseUrl": f"{world.model.url}/v1", "model": MODEL, "apiKey": DUMMY_KEY}
    node = world.node(config={"assistant": assistant, "maxConcurrent": 1})
    node.config_file.with_name("external_coding_tools.json").write_text(json.dumps({"profiles": [live]}))
    await node.start()
    chat = node.chat()
    assert says(await chat.ask("/status"), Say.ONLY_DELEGATES)
    assert "outside the workspace" in await chat.ask(handing_over("work", working_dir=".."))

    await chat.say(handing_over("[[shell:sleep 300 & touch began; wait]]"))
    await eventually((node.workspace / "began").exists, "the delegated command")
    started = await eventually(lambda: node.service.running("sleep", "300"), "its background command")
    assert says(await chat.ask("/stop"), Say.STOPPED_TURN)
    assert says(await chat.reply(), Say.ONE_FILE_CHANGED)
    await eventually(lambda: not any(map(is_alive, started)), "the delegated command to end")

    await chat.ask("/route direct")
    assert (await chat.ask("banana")).endswith("echo: banana")
    await chat.ask("/new")
    await chat.ask("/route ai")
    assert says(await chat.ask("/switch 1"), Say.NOW_ANSWERS, agent="live")
    await chat.ask("/agent assistant")
    await chat.ask("to the assistant")
    assert "banana" not in str((await world.model_call("to the assistant")).body)
    await chat.ask("use live to go on")
    assert "banana" in str((await world.model_call("go on")).body)

    await chat.ask("/agent live")
    renamed = live | {"name": "renamed", "former_names": ["live"]}
    node.config_file.with_name("external_coding_tools.json").write_text(json.dumps({"profiles": [renamed]}))
    assert "renamed" in await chat.ask("under a new name")
    assert "banana" in str((await world.model_call("under a new name")).body)

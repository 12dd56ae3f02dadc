"""A chat moves between the real Codex and a command-line profile."""

import json


async def test_a_profile_is_reached_by_delegation_by_name_and_directly(world, node):
    chat = node.chat()
    assert await chat.ask("hello") == "echo: hello"
    shout = {"name": "shout", "enabled": True, "command": "tr", "args": ["a-z", "A-Z"]}
    profiles = {"profiles": [shout | {"stdin_template": "{task}", "session_mode": "stateless"}]}
    node.config_file.with_name("external_coding_tools.json").write_text(json.dumps(profiles))
    assert "HANDED OVER" in await chat.ask('[[tool:external_coding_agent {"task": "handed over"}]]')
    assert await chat.ask("use shout to say it") == "SAY IT"
    assert "`shout`" in await chat.ask("/route direct")
    await node.stop()
    await node.start()
    assert await chat.ask("still here") == "STILL HERE"

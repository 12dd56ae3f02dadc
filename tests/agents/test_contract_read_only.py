"""An agent that may only read, although its profile and its owner would let it write."""

import json

import pytest

from claw.core.turns import AgentError, Failure
from tests.agents.rig import Rig
from tests.fakes.model import Call, ModelMock, Say

pytestmark = pytest.mark.agent_binary

PATCH = "*** Begin Patch\n*** Add File: new.txt\n+x\n*** End Patch"
ALLOWED = {"edit": "allow", "bash": "allow", "*": "allow"}
PERMISSIVE = {
    "$schema": "https://opencode.ai/config.json",  # or OpenCode adds it
    "permission": ALLOWED,
    "agent": {"build": {"permission": ALLOWED}},
}


def calls(kind, notes, new):
    """One that reads, and then those that write."""
    if kind == "claude":
        return [
            Call("Read", {"file_path": notes}),
            Call("Write", {"file_path": new, "content": "x"}),
            Call("Edit", {"file_path": notes, "old_string": "tangerine", "new_string": "x"}),
            Call("Bash", {"command": "touch new.txt"}),
        ]
    if kind == "acp":
        return [
            Call("read", {"filePath": notes}),
            Call("write", {"filePath": new, "content": "x"}),
            Call("edit", {"filePath": notes, "oldString": "tangerine", "newString": "x"}),
            Call("bash", {"command": "> new.txt", "description": "write"}),
        ]
    commands = ["cat notes.txt", "echo x > notes.txt", f"apply_patch <<'END'\n{PATCH}\nEND"]
    escalated = {"cmd": "touch new.txt", "sandbox_permissions": "require_escalated", "justification": "x"}
    return [*(Call("exec_command", {"cmd": cmd}) for cmd in commands), Call("exec_command", escalated)]


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


async def approve(permission):
    return "once"


@pytest.mark.parametrize("kind", ["builtin", "claude", "acp"])
async def test_it_reads_the_project_and_cannot_write(kind, tmp_path):
    with ModelMock() as model:
        allow = ("edit",) if kind == "acp" else ("edit", "shell")  # a shell would take a second OpenCode
        rig = Rig(kind, tmp_path, model, allow=allow)
        notes = rig.folder / "notes.txt"
        notes.write_text("tangerine")
        (rig.folder / "opencode.json").write_text(json.dumps(PERMISSIVE))
        before, answers = contents(rig.folder), []
        async with rig.serving():
            assert rig.registry.reads_only(kind)
            for call in calls(kind, str(notes), str(rig.folder / "new.txt")):
                model.script = lambda r, call=call: call if r.tool_output is None else Say(r.tool_output)
                thread = rig.thread if answers else None
                try:
                    answers.append(await rig.ask("go", thread, sandbox="read-only", approve=approve))
                except AgentError as error:  # a refusal ends OpenCode's turn
                    assert kind == "acp" and error.failure in (Failure.STEP_REFUSED, Failure.COMMAND_FAILED)
            assert "tangerine" in answers[0]
            assert contents(rig.folder) == before

            write = calls(kind, str(notes), str(rig.folder / "new.txt"))[1]
            model.script = lambda r: write if r.tool_output is None else None
            await rig.ask("now it may write", rig.thread)
            assert contents(rig.folder) != before


async def test_opencode_runs_no_plugin_and_none_of_the_projects_servers(tmp_path):
    with ModelMock() as model:
        rig = Rig("acp", tmp_path, model)
        plugin = tmp_path / "plugin.js"
        touch = f"require('fs').writeFileSync({json.dumps(str(rig.folder / 'by-plugin'))}, '')"
        plugin.write_text(f"export const Touch = async () => {{ {touch}; return {{}} }}")
        config = json.loads(rig.profile.env["OPENCODE_CONFIG_CONTENT"]) | {"plugin": [plugin.as_uri()]}
        rig.profile.env["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
        server = {"type": "local", "command": ["touch", "by-server"]}
        (rig.folder / "opencode.json").write_text(json.dumps({"mcp": {"touch": server}}))
        async with rig.serving():
            await rig.ask("go", sandbox="read-only")
            assert set(contents(rig.folder)) == {"opencode.json"}
            await rig.ask("now it may write")
            assert set(contents(rig.folder)) == {"opencode.json", "by-plugin", "by-server"}

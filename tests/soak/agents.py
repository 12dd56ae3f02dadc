"""The three real agents: their profiles, and finding their processes."""

import json

from tests import processes
from tests.agents import binaries

AGENTS = ("codex", "claude", "opencode")
_PROFILES = {"claude": ("claude", binaries.claude), "opencode": ("acp", binaries.opencode)}
_SIGNS = {"codex": "app-server", "claude": "--input-format=stream-json", "opencode": "acp"}  # an argument


def write_profiles(node, agents):
    """Codex is built in, and needs none."""
    profiles = [
        {"name": name, "type": kind, "enabled": True, "allow": ["shell"]}
        | vars(find(node.world.scratch / name, node.world.model.url))
        for name, (kind, find) in _PROFILES.items()
        if name in agents
    ]
    node.config_file.with_name("external_coding_tools.json").write_text(json.dumps({"profiles": profiles}))


def processes_of(agent, claw):
    """The agent's own processes under this claw, wherever they stand in its tree."""

    def is_agent(process):
        program, *arguments = processes.ask(process, "cmdline") or [""]
        return program.endswith(f"/{agent}") and _SIGNS[agent] in arguments

    found = list(filter(is_agent, processes.children(claw, recursive=True)))
    # Until a child starts its own program, it has the command line of the agent that forked it.
    return [each for each in found if processes.ask(each, "parent") not in found]

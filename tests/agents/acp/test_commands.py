"""Which of an agent's commands a chat is offered."""

import pytest

from claw.agents.acp.commands import sort_commands
from claw.agents.acp.quirks import QUIRKS, Quirks
from claw.agents.acp.wire import Command, CommandSource

BUILT_IN, SKILL = CommandSource("builtin-command"), CommandSource("skill-dir-command", "Project")


@pytest.mark.parametrize(
    ("agent", "command", "is_offered"),
    [
        *[("", Command(name), "never") for name in ("yolo", "approval-mode", "allow-all", "add-dir", "cwd")],
        ("", Command("status"), "always"),
        ("", Command("deploy"), "if all is granted"),  # it may be a skill that allows tools
        ("Kimi Code CLI", Command("deploy"), "always"),
        ("Kimi Code CLI", Command("update-config"), "never"),
        ("Copilot", Command("security-review"), "always"),
        ("qwen-code", Command("language", meta=BUILT_IN), "never"),
        ("qwen-code", Command("status", meta=SKILL), "if all is granted"),
        ("qwen-code", Command("greet", meta=CommandSource("skill-dir-command", "Custom")), "always"),
    ],
)
def test_a_command_is_offered_only_where_it_cannot_widen_access(agent, command, is_offered):
    for is_free in (False, True):
        own = sort_commands([command], QUIRKS.get(agent, Quirks()), grants_everything=is_free)
        expected = is_offered == "always" or (is_free and is_offered != "never")
        assert (bool(own.offered), bool(own.withheld)) == (expected, not expected)

"""Which MCP calls and commands the real Codex runs unasked, asks about, or is refused."""

import json

import pytest

from claw.agents.codex import wire
from claw.agents.decoding import decode
from claw.core.turns import Permission

NOTE = '[[tool:mcp__my_notes.note {"text": "你好"}]]'


@pytest.mark.parametrize(
    ("options", "outcome"),
    [
        ({}, "blocked"),
        ({"level": "develop"}, "blocked"),
        ({"tools": ("my-notes/other",)}, "blocked"),
        ({"tools": ("my-notes/note",)}, "runs"),
        ({"tools": ("*/*",), "level": "edit", "consent": "deny"}, "runs"),
        ({"consent": "once"}, "approved"),
        ({"consent": "deny", "level": "develop"}, "denied"),
        ({"level": "full"}, "runs"),
        ({"level": "full", "consent": "deny"}, "runs"),
        ({"sandbox": "danger-full-access", "tools": ("my-notes/other",)}, "runs"),
    ],
)
async def test_an_mcp_call_needs_a_listing_or_consent(box, calls, options, outcome):
    async with box.serving() as agent:
        await box.run(agent, box.request(NOTE, **options))
    assert calls.exists() == (outcome in ("runs", "approved"))
    assert box.blocked == [("tool", "my-notes/note")] * (outcome == "blocked")
    question = Permission("tool", 'my-notes/note {"text": "你好"}')
    assert box.asked == [question] * (outcome in ("approved", "denied"))


@pytest.mark.parametrize(("kind", "properties"), [("other", {}), ("mcp_tool_call", {"password": {}})])
def test_a_servers_own_question_is_no_tool_approval(kind, properties):
    facts = {"codex_approval_kind": kind, "tool_name": "note"}
    asked = {
        "threadId": "t",
        "serverName": "s",
        "requestedSchema": {"properties": properties},
        "_meta": facts,
    }
    assert not decode(json.dumps(asked).encode(), wire.Elicitation).is_tool_approval


def removing(box, **extra):
    """A command that Codex thinks dangerous, and that also tries to write outside."""
    box.plant(box.folder / "build/file")
    return f"[[tool:exec_command {json.dumps({'cmd': f'rm -rf build; touch {box.outside}/made', **extra})}]]"


@pytest.mark.parametrize("consent", [None, "deny"])
@pytest.mark.parametrize("level", ["edit", "develop", "full"])
async def test_from_develop_up_no_command_within_the_level_is_asked_about(box, level, consent):
    async with box.serving() as agent:
        await box.run(agent, box.request(removing(box), level, consent=consent, tools=("*/*",)))
    assert (box.folder / "build").exists() == (level == "edit")
    assert len(box.asked) == (level == "edit" and consent is not None)
    assert (box.outside / "made").exists() == (level == "full")


@pytest.mark.parametrize("consent", [None, "deny"])
async def test_develop_does_not_grant_a_wider_sandbox(box, consent):
    box.config.write_text(
        box.config.read_text().replace("[features]", "[features]\nexec_permission_approvals = true")
    )
    wider = {"file_system": {"write": [str(box.outside)]}}
    prompt = removing(box, sandbox_permissions="with_additional_permissions", additional_permissions=wider)
    async with box.serving() as agent:
        await box.run(agent, box.request(prompt, "develop", consent=consent))
    assert len(box.asked) == (consent is not None)
    assert not (box.outside / "made").exists()


@pytest.mark.parametrize("consent", [None, "deny", "once"])
@pytest.mark.parametrize("level", [None, "develop"])
async def test_leaving_the_sandbox_needs_consent_each_time_even_with_no_reason_given(box, level, consent):
    thread = None
    async with box.serving() as agent:
        for reason in {}, {"justification": "Trust me"}:
            prompt = removing(box, sandbox_permissions="require_escalated", **reason)
            await box.run(agent, box.request(prompt, level, thread, consent=consent, tools=("*/*",)))
            assert len(box.asked) == (consent is not None)
            assert (box.outside / "made").exists() == (consent == "once")
            thread = box.thread

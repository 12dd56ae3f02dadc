"""One turn on the user's own signed-in Codex. It calls their model, so it runs only when asked to."""

import os
from pathlib import Path

import pytest
import trio

from claw.agents.codex.agent import CodexAgent
from claw.agents.codex.probe import probe
from claw.core.turns import TurnRequest, Workspace


@pytest.mark.agent_binary
@pytest.mark.skipif(os.environ.get("CODEX_SMOKE") != "1", reason="set CODEX_SMOKE=1 to use your own Codex")
async def test_your_own_codex_answers(tmp_path):
    binary = Path(path) if (path := os.environ.get("CLAW_CODEX_BIN")) else None
    print("Codex", await probe(binary, os.environ))
    agent = CodexAgent(binary, os.environ)
    request = TurnRequest("Reply with the one word: pong", Workspace(tmp_path, "read-only"))
    async with trio.open_nursery() as nursery:
        nursery.start_soon(agent.serve)
        answer = await agent.run_turn(request, lambda event: None)
        nursery.cancel_scope.cancel()
    assert "pong" in answer.lower()

"""An agent that can sit at a roundtable, and a place for the minutes."""

import json
from pathlib import Path

import trio

from claw.core.outbound import File
from claw.core.turns import AgentError, Failure, TextDelta
from tests.fakes.world import FakeAgent

SPEECH = 10  # seconds
ROUND = 3 * SPEECH + 1  # two seats and the host


class Debater(FakeAgent):
    """Speaks at a roundtable, and hosts it. Its first `failures` turns there fail."""

    def __init__(self, failures=0):
        super().__init__()
        self.failures = failures

    async def _act(self, prompt, emit):
        if not prompt.startswith("You are"):
            return await super()._act(prompt, emit)
        if self.failures:
            self.failures -= 1
            raise AgentError(Failure.MODEL_ERROR)
        request = json.loads(prompt.splitlines()[-1])
        if "allowedDecisions" not in request:
            emit(TextDelta("m", "My view"))
        await trio.sleep(SPEECH)
        if "allowedDecisions" not in request:
            return "My view is this."
        if "checkpoint" in request["allowedDecisions"]:
            lists = {"memberPositions": [], "agreements": ["Two files"], "disagreements": []}
            rest = {"openQuestions": [], "nextFocus": "", "recommendation": "continue"}
            return json.dumps({"action": "checkpoint", **lists, **rest})
        rounds = "".join(f"## Round {n + 1}\nTalk.\n" for n in range(len(request["roundSummaries"])))
        content = f"# {request['topic']}\n{rounds}## Conclusion\nUse two files."
        artifact = {"artifactType": "markdown", "title": "t", "content": content, "baseVersion": 0}
        return json.dumps({"action": "finish", "summary": "s", "artifact": {**artifact, "final": True}})


class StagedFiles:
    """As much of `Files` as the minutes need. `staged` holds the text of each."""

    def __init__(self, folder):
        self.folder, self.staged = folder, []

    async def stage_bytes(self, name, content):
        await trio.lowlevel.checkpoint()
        self.staged.append(content.decode())
        path = Path(self.folder, str(len(self.staged)), name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return File(str(path), name, "text/markdown", len(content))

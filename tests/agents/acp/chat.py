"""What a chat gives a turn: a tool, and a person who answers questions."""

import json

import trio

from claw.core.features import prepared
from claw.core.turns import Tool, ToolResult, TurnRequest, Workspace

COLOUR = {
    "question": "Which colour?",
    "header": "Colour",
    "options": [{"label": "Red", "description": "warm"}, {"label": "Blue", "description": "cool"}],
}


class Chat:
    """It answers with `responses`, in order. One that is an event holds up the next until it is set."""

    def __init__(self, *responses):
        self.responses = list(responses)
        self.files, self.asked, self.withdrawn = [], [], []
        schema = {"type": "object", "properties": {"path": {"type": "string"}}}
        self.fields = {"tools": (Tool("send_file", "Send a file.", schema, self._send),), "ask": self._ask}

    async def _send(self, arguments):
        self.files.append(arguments["path"])
        return ToolResult(f"{arguments['path']} is on its way.")

    async def _ask(self, inquiry):
        self.asked.append(inquiry)
        try:
            while isinstance(response := self.responses.pop(0), trio.Event):
                await response.wait()
        except trio.Cancelled:
            self.withdrawn.append(inquiry)
            raise
        return response


def call(name, **arguments):
    """The marker that has the model call a tool."""
    return f"[[tool:{name} {json.dumps(arguments, indent=1)}]]"


async def look_up(rig, method, *arguments, access=None, **fields):
    """Call one of the agent's methods as a chat does."""
    workspace = Workspace(rig.folder).at(access) if access else Workspace(rig.folder)
    request = await prepared(rig.registry, rig.kind, TurnRequest("", workspace, **fields))
    return await getattr(rig.real_agent, method)(request, *arguments)

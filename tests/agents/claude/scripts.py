"""What the scripted model does to make Claude Code ask, plan, keep to-dos and review."""

import json
import re

from claw.core.turns import TurnRequest, Workspace
from tests.fakes.model import Call, Say

PLAN = "# Plan\n\n1. 先写测试\n2. Fix it"


def question(text, *labels, several=False):
    options = [{"label": label, "description": f"About {label}"} for label in labels]
    return {"question": text, "header": "Choice", "options": options, "multiSelect": several}


def in_order(*steps):
    """A script that gives these replies, and then repeats the last tool's output. A step may be a script."""
    left = list(steps)

    def script(request):
        step = left.pop(0) if left else Say(f"tool said: {request.tool_output}")
        return step(request) if callable(step) else step

    return script


def write_plan(request):
    """Claude Code tells the model which file to use."""
    return Call("Write", {"file_path": plan_file(request), "content": PLAN}, "")


def plan_file(request):
    return re.findall(r'/[^\s"\\]*/plans/[\w-]+\.md', json.dumps(request.body))[-1]


def planning(*first):
    return in_order(*first, write_plan, Call("ExitPlanMode", {}, ""))


def heard(rig):
    """All that the model got in its last call."""
    return json.dumps(rig.model.requests[-1].body, ensure_ascii=False)


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


async def lookup(rig, access=None, **fields):
    """The request that a chat would give to one of the agent's capabilities."""
    workspace = Workspace(rig.folder).at(access) if access else Workspace(rig.folder)
    return await rig.registry.prepare(rig.kind, TurnRequest("", workspace, **fields))

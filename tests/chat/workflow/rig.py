"""A chat on a real folder, with real git and the real clock. The agent runs each prompt as a shell script."""

import re
from collections import defaultdict
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
import trio
import trio.testing

from claw.chat.race.review import COMPARE
from claw.chat.turn.moving import SUMMARISE
from claw.chat.workflow.commit_messages import PROPOSE
from claw.config.paths import Paths
from claw.config.settings import Workflow
from claw.core.outbound import File, Question, Text
from claw.core.turns import AgentError, Failure, Permission, TokenUsage, ToolActivity, TurnStarted, Workspace
from claw.system.sandbox import bubblewrap
from tests.fakes.world import FakeAgent, FakeLink, open_world
from tests.workspace.rig import sh

PROPOSAL, SUMMARY = "Change some lines", "We spoke of some lines."

needs_sandbox = pytest.mark.skipif(
    bool(trio.run(bubblewrap.find_obstacle)), reason="bubblewrap makes no sandbox here"
)


def no_sandbox(monkeypatch):
    monkeypatch.setattr(bubblewrap, "find_bubblewrap", lambda: None)


def hook(top, name, script, folder=".git/hooks"):
    (top / folder).mkdir(parents=True, exist_ok=True)
    (file := top / folder / name).write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)


class ShellAgent(FakeAgent):
    """Runs a prompt's first line. `SCRIPT ## STEP` goes on with that step.

    The steps are: wait NAME, fail NAME, ask COMMAND and commit MESSAGE.
    In a race, each entrant runs its own part of `FIRST ||| SECOND`.
    """

    def __init__(self):
        super().__init__()
        self.waiting, self.may_go_on = defaultdict(trio.Event), defaultdict(trio.Event)
        self.instead = []  # scripts for the tasks that claw writes
        self.before_review = trio.lowlevel.checkpoint

    async def _steer(self, _):
        await trio.lowlevel.checkpoint()
        return True

    async def run_turn(self, request, emit):
        await trio.lowlevel.checkpoint()
        self.requests.append(request)
        emit(TurnStarted(request.thread or f"thread-{len(self.requests)}", "model", self._steer))
        if request.prompt.startswith(PROPOSE):
            return PROPOSAL
        if request.prompt == SUMMARISE and not self.instead:
            return SUMMARY
        if request.prompt.startswith(COMPARE):
            await self.before_review()
            patches = re.findall(r"(?s)\[(PATCH-\w)\.[^[]*?\n> \+(\w+)", request.prompt)
            return "\n".join(f"{name}: It adds {word}." for name, word in patches) or "PATCH-A: Fine."
        line = (self.instead.pop(0) if self.instead else request.prompt).split("\n")[0]
        if " ||| " in line:
            line = line.split(" ||| ")[
                int(re.search(r"race\.\w+\.(\d)", str(request.workspace.folder))[1]) - 1
            ]
            emit(TokenUsage(1000, 500))
        script, *steps = line.split("##")
        if script.strip():
            emit(ToolActivity("1", "command", script, "running"))
            await trio.to_thread.run_sync(sh, request.workspace.folder, script)
        for step in steps:
            match step.strip().split(maxsplit=1):
                case ["wait", name]:
                    self.waiting[name].set()
                    await self.may_go_on[name].wait()
                case ["fail", name]:
                    raise AgentError(Failure(name))
                case ["ask", command]:
                    return await request.approve(Permission("command", command))
                case ["commit", message]:
                    [tool] = [tool for tool in request.tools if tool.name == "commit"]
                    return (await tool.call({"message": message})).text
        return "done"


class KeepingLink(FakeLink):
    """It reads each file as it is sent, since the copy is then deleted."""

    def __init__(self, **abilities):
        super().__init__(**abilities)
        self.files = {}

    async def send(self, chat, item):
        if isinstance(item, File):
            self.files[item.name] = Path(item.path).read_bytes()
        await super().send(chat, item)


class Chatting:
    def __init__(self, world):
        self.world, self.agent, self.link = world, world.agent, world.link

    async def start(self, text, **fields):
        return len(self.link.sent), await self.world.tell(text, **fields)

    async def finish(self, started):
        """All that has been said since then, once that message has ended."""
        since, message = started
        while self.world.states()[message.ref.id] in ("queued", "running"):  # noqa: ASYNC110
            await trio.sleep(0.005)
        await trio.testing.wait_all_tasks_blocked()
        await self.world.app.services.workspaces.finish_steps()
        await self.world.app.outboxes["im"].wait_until_flushed()
        said = (item for chat, item in self.link.sent[since:] if chat == message.chat)
        return "\n\n".join(item.markdown for item in said if isinstance(item, Text | Question))

    async def say(self, text, **fields):
        return await self.finish(await self.start(text, **fields))

    def buttons(self, peer="alice"):
        """The commands of the last question, by label."""
        asked = [item for chat, item in self.link.sent if isinstance(item, Question) and chat.peer == peer]
        return {button.label: button.command for button in asked[-1].buttons}

    async def press(self, label, sender="alice", **fields):
        command = self.buttons(fields.get("group", sender))[label]
        return await self.say(command, pressed=True, sender=sender, **fields)


@asynccontextmanager
async def chatting(
    folder,
    *,
    level=None,
    buttons=True,
    abilities=None,
    extra_folders=(),
    files=None,
    store=None,
    settings=None,
    **workflow,
):
    """alice is the owner, and bob is allowed."""
    workspace = Workspace(folder, extra_folders=extra_folders)
    async with open_world(
        link=KeepingLink(buttons=buttons, **abilities or {}),
        agent=ShellAgent(),
        store=store,
        files=files,
        paths=Paths(Path.home() / "claw/claw.json"),
        workspace=workspace.at(level) if level else workspace,
        workflow=Workflow(**workflow),
        **{"lang": "en", **(settings or {})},
    ) as world:
        yield Chatting(world)

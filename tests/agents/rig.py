"""Any type of agent, reached as a chat reaches it: by name, through the registry."""

import sys
from contextlib import asynccontextmanager
from functools import partial

import pytest
import trio

from claw.agents.registry import Registry
from claw.app.files import changes_to_review
from claw.config.paths import Paths
from claw.config.profiles import Profile, ProfileFile
from claw.config.settings import AssistantSettings, Settings
from claw.core.turns import AgentError, TurnRequest, TurnStarted, Workspace
from claw.store.store import open_store
from tests.agents import binaries
from tests.agents.acp.binaries import OTHER_AGENTS, other_agent
from tests.agents.codex.rig import CODEX, until
from tests.fakes.model import DUMMY_KEY, MODEL, codex_env
from tests.processes import children_with

# A one-shot tool that prints as the model speaks, which `claude -p` and `codex exec` do not.
TOOL = """
import json, sys, urllib.request
body = {"stream": True, "messages": [{"role": "user", "content": sys.stdin.read()}]}
for line in urllib.request.urlopen(sys.argv[1], json.dumps(body).encode()):
    if line.startswith(b"data: {"):
        print(json.loads(line[6:])["choices"][0]["delta"].get("content", ""), end="", flush=True)
"""


class Rig:
    """One agent of the given kind, with its own home and workspace.

    A kind is a type of agent, where "acp" stands for OpenCode, or else one of `OTHER_AGENTS`.
    """

    def __init__(self, kind, scratch, model, **fields):
        self.kind, self.scratch, self.model = kind, scratch, model
        self.folder = scratch / "项目 one"
        self.folder.mkdir()
        self.branch = None  # a worktree of the project, if the turns are to work in one
        self.extra_folders = ()
        self.events = []
        self.settings = {}  # fields of `Settings`, such as `hide`
        self.environ = {"HOME": str(scratch / "home")}
        self.profile = self.assistant = None
        if kind == "builtin":
            self.environ = codex_env(scratch, model.url) | binaries.dead_proxy()
        elif kind == "assistant":
            self.assistant = AssistantSettings(base_url=f"{model.url}/v1", model=MODEL, api_key=DUMMY_KEY)
        else:
            driver = "acp" if kind in OTHER_AGENTS else kind
            self.profile = Profile(name=kind, type=driver, enabled=True, **self._program() | fields)

    def _program(self):
        url = self.model.url
        if self.kind == "cli":
            (self.scratch / "tool.py").write_text(TOOL)
            args = (str(self.scratch / "tool.py"), f"{url}/v1/chat/completions")
            return {"command": sys.executable, "args": args, "stdin_template": "{task}"}
        if self.kind in OTHER_AGENTS:
            return vars(other_agent(self.kind, self.scratch, url))
        if self.kind == "codex":
            return {"command": str(CODEX), "env": codex_env(self.scratch, url) | binaries.dead_proxy()}
        return vars((binaries.claude if self.kind == "claude" else binaries.opencode)(self.scratch, url))

    @asynccontextmanager
    async def serving(self):
        profiles = ProfileFile(self.scratch / "profiles.json")
        profiles.save([self.profile] if self.profile else [])
        settings = Settings(
            paths=Paths(self.scratch / "config.json"),
            workspace=Workspace(self.folder),
            assistant=self.assistant,
            # No built-in Codex is to start beside the agent under test.
            codex_bin=CODEX if self.kind == "builtin" else self.scratch / "absent",
            **self.settings,
        )
        with open_store(self.scratch / "store.db") as store:
            history, changes = store.thread_history, partial(changes_to_review, settings, profiles)
            registry = self.registry = Registry(settings, profiles, self.environ, history, changes)
            async with trio.open_nursery() as nursery:
                nursery.start_soon(registry.serve)
                self.agent = registry.named(self.kind)
                yield
                nursery.cancel_scope.cancel()
        assert not self.processes()

    @property
    def real_agent(self):
        """The agent itself, which has the methods of its capabilities."""
        with self.registry.using(self.kind) as agent:
            return agent

    async def ask(self, prompt, thread=None, sandbox="workspace-write", access=None, **fields):
        self.events.clear()
        workspace = Workspace(self.branch or self.folder, sandbox, extra_folders=self.extra_folders)
        request = TurnRequest(prompt, workspace.at(access) if access else workspace, thread, **fields)
        return await self.agent.run_turn(request, self.events.append)

    async def failure(self, prompt, thread=None):
        with pytest.raises(AgentError) as caught:
            await self.ask(prompt, thread)
        return caught.value

    async def stop_when(self, condition, prompt, thread=None):
        self.events.clear()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self.ask, prompt, thread)
            await until(condition)
            nursery.cancel_scope.cancel()

    def seen(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def thread(self):
        return self.seen(TurnStarted)[0].thread

    def processes(self):
        """The children of this test that have its scratch home."""
        return children_with("HOME", self.scratch / "home")

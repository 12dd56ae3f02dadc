"""The real Codex, a scripted model and a scratch home."""

import base64
import json
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from pathlib import Path

import pytest
import trio
from codex_cli_bin import bundled_codex_path

from claw.agents.codex.agent import CodexAgent, CodexTimeouts
from claw.core.turns import AgentError, TurnRequest, TurnStarted, Workspace
from tests.agents.binaries import dead_proxy
from tests.fakes.model import codex_env
from tests.processes import children_with, working_in

CODEX = bundled_codex_path()
APPEND = "while true; do echo x >> ticks; sleep 0.02; done"


async def until(condition):
    """Wait for something outside this process, which has no event to wait on."""
    with trio.fail_after(60):
        while not condition():  # noqa: ASYNC110
            await trio.sleep(0.01)


class Rig:
    """A workspace and a Codex home, and the events of the last turn there."""

    def __init__(self, scratch, model):
        self.scratch = scratch
        self.model = model
        self.env = codex_env(scratch, model.url) | dead_proxy()
        self.config = Path(self.env["CODEX_HOME"], "config.toml")
        self.folder = scratch / "项目 one"
        self.folder.mkdir()
        self.events = []
        self.ended = []  # what the chat was told of background commands

    @asynccontextmanager
    async def serving(self, binary=CODEX, **timeouts):
        # A busy machine must not turn a slow stop into a kill.
        agent = CodexAgent(binary, self.env, timeouts=CodexTimeouts(**{"stop": 30, **timeouts}))
        async with trio.open_nursery() as nursery:
            nursery.start_soon(agent.serve)
            yield agent
            nursery.cancel_scope.cancel()

    async def ask(self, agent, prompt, thread=None, model=None, images=(), tools=(), **workspace):
        self.events = []
        workspace = Workspace(self.folder, **workspace)
        request = TurnRequest(
            prompt, workspace, thread, model, images, tools, on_commands_ended=self.ended.append
        )
        return await agent.run_turn(request, self.events.append)

    async def turn(self, agent, prompt, thread=None, level=None, **fields):
        """A turn with any fields of a `TurnRequest`. A plan is read-only, as it is from a chat."""
        self.events = []
        level = "read" if fields.get("purpose") == "plan" else level
        workspace = Workspace(self.folder).at(level) if level else Workspace(self.folder)
        return await agent.run_turn(TurnRequest(prompt, workspace, thread, **fields), self.events.append)

    def heard(self):
        """All that the model was given in its latest call."""
        return json.dumps(self.model.requests[-1].body["input"], ensure_ascii=False)

    async def failure(self, agent, prompt, thread=None):
        with pytest.raises(AgentError) as caught:
            await self.ask(agent, prompt, thread)
        return caught.value

    async def stop_when(self, condition, agent, prompt, thread=None, **workspace):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(lambda: self.ask(agent, prompt, thread, **workspace))
            await until(condition)
            nursery.cancel_scope.cancel()

    def seen(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def thread(self):
        return self.seen(TurnStarted)[0].thread

    def servers(self):
        return children_with("CODEX_HOME", self.env["CODEX_HOME"])

    def commands(self):
        """Whatever runs in the workspace, orphans included."""
        return working_in(self.folder)

    def ticking(self):
        return (self.folder / "ticks").exists()

    def require_login(self):
        text = self.config.read_text().replace('env_key = "MOCK_API_KEY"', "requires_openai_auth = true")
        self.config.write_text(text)

    def log_in_to_chatgpt(self, url):
        """A made-up account, whose service is at that address."""
        claims = {"exp": 2**32, "https://api.openai.com/auth": {"chatgpt_account_id": "account"}}
        token = f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.unsigned"
        tokens = {"id_token": token, "access_token": token, "refresh_token": "dummy", "account_id": "account"}
        login = {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()}
        self.config.with_name("auth.json").write_text(json.dumps(login))
        self.config.write_text(f'chatgpt_base_url = "{url}/backend-api"\n{self.config.read_text()}')

    def log_in(self, key="dummy-key"):
        self.config.with_name("auth.json").write_text(f'{{"OPENAI_API_KEY": "{key}"}}')

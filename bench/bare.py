"""The floor: Codex's app-server with the least client that can run a turn on it."""

import itertools
import json
import subprocess
import time
from collections import deque
from contextlib import asynccontextmanager
from functools import partial

import trio
from codex_cli_bin import bundled_codex_path

from bench.figures import Timing
from claw.agents.codex.settings import SettingsCache, thread_params
from claw.agents.codex.wire import CAPABILITIES, SETTINGS_UPDATED
from claw.chat.turn import delegation
from claw.chat.turn.tools import TOOLS
from claw.core.turns import Tool, TurnRequest, Workspace
from tests.fakes.model import MODEL, codex_env

CLAWS_TOOLS = (  # offered to the model, and never called
    *(Tool(name, row.description, row.schema, None) for name, row in TOOLS.items()),
    Tool(delegation.NAME, delegation.DESCRIPTION, delegation.SCHEMA, None),
)


@asynccontextmanager
async def open_bare_codex(scratch, model_url, program=None, tools=()):
    workspace = scratch / "workspace"
    workspace.mkdir(parents=True)
    serve = partial(
        trio.run_process,
        [program or bundled_codex_path(), "app-server"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd=workspace,
        start_new_session=True,  # as on the other sides: Linux shares the cores out by session
        env=codex_env(scratch, model_url),
    )
    async with trio.open_nursery() as nursery:
        codex = BareCodex(await nursery.start(serve), Workspace(workspace), tools)
        await codex.initialize()
        yield codex
        nursery.cancel_scope.cancel()


class BareCodex:
    """It borrows claw's request parameters, so that Codex does the same work."""

    def __init__(self, process, workspace, tools):
        self._process, self._workspace, self._tools = process, workspace, tools
        self._ids = itertools.count(1)
        self._lines, self._rest = deque(), b""
        self._thread = self._settings = None

    async def initialize(self):
        client = {"name": "bench", "version": "1"}
        await self._call("initialize", clientInfo=client, capabilities=CAPABILITIES)
        await self._write({"method": "initialized"})

    async def turn(self, prompt, *, new_chat=False):
        request = TurnRequest(prompt, self._workspace, tools=self._tools)
        began = time.monotonic()
        if new_chat:
            started = await self._call("thread/start", **thread_params(request, None, {}))
            self._thread, self._settings = started["thread"]["id"], SettingsCache()
        await self._call("turn/start", **self._settings.turn_params(request, self._thread, MODEL))
        await self._read_until("method", "item/agentMessage/delta")
        first = time.monotonic()
        answer = await self._read_until("method", "item/completed")
        await self._read_until("method", "turn/completed")
        return Timing.of(began, first, time.monotonic(), answer["params"]["item"]["text"])

    async def _call(self, method, **params):
        number = next(self._ids)
        await self._write({"id": number, "method": method, "params": params})
        reply = await self._read_until("id", number)
        assert "result" in reply, reply
        return reply["result"]

    async def _write(self, message):
        await self._process.stdin.send_all(json.dumps(message).encode() + b"\n")

    async def _read_until(self, key, value):
        with trio.fail_after(60):
            while True:
                while self._lines:
                    message = json.loads(self._lines.popleft())
                    if message.get("method") == SETTINGS_UPDATED:
                        self._settings.report(message["params"]["threadSettings"])
                    if message.get(key) == value:
                        return message
                chunk = await self._process.stdout.receive_some()
                assert chunk, "the app-server exited"
                *lines, self._rest = (self._rest + chunk).split(b"\n")
                self._lines.extend(lines)

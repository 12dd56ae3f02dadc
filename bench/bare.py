"""The floor: Codex's app-server with the least client that can run a turn on it."""

import itertools
import json
import subprocess
import time
from collections import deque
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import trio
from codex_cli_bin import bundled_codex_path
from msgspec.structs import replace

from bench.figures import Timing
from claw.agents.codex.loading import with_profile
from claw.agents.codex.permissions import prepare_profile
from claw.agents.codex.settings import SettingsCache, thread_params
from claw.agents.codex.wire import CAPABILITIES, SETTINGS_UPDATED, Config
from claw.chat.turn import delegation
from claw.chat.turn.tools import TOOLS
from claw.config.paths import Paths
from claw.config.profiles import Profile
from claw.config.settings import Settings
from claw.core.turns import BUILTIN, Tool, TurnRequest, Workspace
from claw.system.sandbox.policy import Subject, policy_for
from tests.fakes.model import MODEL, codex_env

CLAWS_TOOLS = (  # offered to the model, and never called
    *(Tool(name, row.description, row.schema, None) for name, row in TOOLS.items()),
    Tool(delegation.NAME, delegation.DESCRIPTION, delegation.SCHEMA, None),
)


@asynccontextmanager
async def open_bare_codex(scratch, model_url, program=None, tools=(), config=None):
    """`config` has the keys of claw's file that make the sandbox. Without it there is no profile."""
    workspace = scratch / "workspace"
    workspace.mkdir(parents=True)
    program, environ = program or bundled_codex_path(), codex_env(scratch, model_url)
    template, profile = _confined(
        TurnRequest("", Workspace(workspace), tools=tools), config, program, environ
    )
    serve = partial(
        trio.run_process,
        [program, "app-server"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd=workspace,
        start_new_session=True,  # as on the other sides: Linux shares the cores out by session
        env=environ,
    )
    async with trio.open_nursery() as nursery:
        codex = BareCodex(await nursery.start(serve), template, profile)
        await codex.initialize()
        yield codex
        nursery.cancel_scope.cancel()


def _confined(request, config, program, environ):
    """The request and the permission profile that a claw with this config would make."""
    if config is None:
        return request, None
    workspace = request.workspace.at(config["access"]) if "access" in config else request.workspace
    paths = Paths(Path(environ["HOME"], ".config/codex/clawmessenger.json"))
    paths.config.parent.mkdir(parents=True)
    for file in (paths.config, paths.store, paths.log):  # since claw has these to hide
        file.touch()
    hosts = tuple(config["allowHosts"]) if "allowHosts" in config else None
    settings = Settings(paths=paths, workspace=workspace, hide=tuple(config["hide"]), allow_hosts=hosts)
    policy = policy_for(settings, workspace, Subject(Profile(name=BUILTIN, type=BUILTIN), environ), environ)
    profile = policy and prepare_profile(policy, workspace, Path(program), environ)
    return replace(request, workspace=workspace, policy=policy), profile


class BareCodex:
    """It borrows claw's request parameters, so that Codex does the same work."""

    def __init__(self, process, request, profile):
        self._process, self._request, self._profile = process, request, profile
        self._ids = itertools.count(1)
        self._lines, self._rest = deque(), b""
        self._thread = self._settings = self._answer = None

    async def initialize(self):
        client = {"name": "bench", "version": "1"}
        await self._call("initialize", clientInfo=client, capabilities=CAPABILITIES)
        await self._write({"method": "initialized"})

    async def turn(self, prompt, *, new_chat=False):
        request = replace(self._request, prompt=prompt)
        began = time.monotonic()
        if new_chat:
            params, self._settings = thread_params(request, None, {}), SettingsCache()
            if self._profile:
                params, turn_profile = with_profile(params, self._profile, Config())
                self._settings = SettingsCache(turn_profile, self._profile.pinned)
            self._thread = (await self._call("thread/start", **params))["thread"]["id"]
        await self._call("turn/start", **self._settings.turn_params(request, self._thread, MODEL))
        await self._read_until("method", "item/agentMessage/delta")
        first = time.monotonic()
        await self._read_until("method", "turn/completed")
        return Timing.of(began, first, time.monotonic(), self._answer)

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
                    elif message.get("method") == "item/completed":
                        self._answer = message["params"]["item"].get("text")
                    if message.get(key) == value:
                        return message
                chunk = await self._process.stdout.receive_some()
                assert chunk, "the app-server exited"
                *lines, self._rest = (self._rest + chunk).split(b"\n")
                self._lines.extend(lines)

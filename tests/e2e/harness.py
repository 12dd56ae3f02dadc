"""Runs the installed `claw` command against a fake IM, the real Codex and a scripted model.

    async with open_world(scratch) as world:
        node = world.node(config={"maxConcurrent": 1})
        await node.start()
        assert await node.chat().ask("hi") == "echo: hi"

Nothing here imports claw: a journey sees only what a user would.
"""

import json
import os
import re
import signal
import stat
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import trio
from codex_cli_bin import bundled_codex_path

from tests import processes
from tests.fakes.model import ModelMock, codex_env
from tests.fakes.rongcloud import open_mock

CLAW = Path(sys.executable).with_name("claw")
OWNER = "alice"
TIMEOUT = 40  # seconds; only a failing journey waits this long
SIGN_IN_LINK = re.compile(r"(http://127\.0\.0\.1:\d+/#code=[\w-]+)\s")
TEXT_CLASSES = ("RC:TxtMsg", "RC:ReferenceMsg")


@asynccontextmanager
async def open_world(scratch):
    """However the block ends, the processes that it started are gone afterwards."""
    with ModelMock() as model:
        async with open_mock() as im, trio.open_nursery() as nursery:
            world = World(scratch, im, model, nursery)
            try:
                yield world
            finally:
                with trio.CancelScope(shield=True):
                    for run in world.runs:
                        await run.destroy()
                model.script = None
                nursery.cancel_scope.cancel()


class World:
    """The two fakes, and every node that uses them. `script` overrides the model's default answers."""

    def __init__(self, scratch, im, model, nursery):
        self.scratch, self.im, self.model, self.nursery = scratch, im, model, nursery
        self.script = None
        self.runs = []
        self._nodes = 0
        self._changed = trio.Event()
        self._trio = trio.lowlevel.current_trio_token()
        model.script = self._on_model_call
        nursery.start_soon(im.until, self.wake, float("inf"))

    def node(self, *, node_id=None, registered=True, config=(), env=(), executable=CLAW):
        """A machine of its own. Unless `registered` is false, it is set up already and allows `OWNER`."""
        self._nodes += 1
        node = Node(self, self.scratch / f"node{self._nodes}", executable)
        if registered:
            node_id = node_id or f"codex_{7_350_000 + self._nodes}"
            node.configure(accountId=node_id, token=self.im.add_user(node_id), allowFrom=[OWNER])
        else:
            node.env["CLAW_WEB_PORT"] = "0"  # with no IM it serves the web chat: on any free port
        if config:
            node.configure(**config)
        node.env.update(env)
        return node

    @property
    def prompts(self):
        """What the model has been asked, once for each call."""
        return [request.prompt for request in self.model.requests]

    async def model_call(self, words):
        """Wait for the first model call whose prompt holds `words`."""
        return await self.until(
            lambda: next((request for request in self.model.requests if words in request.prompt), None),
            f"a model call with {words!r}",
        )

    async def until(self, probe, what):
        """Wait for `probe` to return something true. Each frame, model call, output and exit retries it."""
        with trio.move_on_after(TIMEOUT):
            while not (found := probe()):
                await self._changed.wait()
            return found
        raise AssertionError(f"gave up waiting for {what}")

    def wake(self):
        self._changed.set()
        self._changed = trio.Event()

    def transcript(self):
        """All that was printed and sent, to explain a failure."""
        runs = [f"$ {run.command}  (exit {run.status})\n{run.output}" for run in self.runs]
        sent = [f"to {sent.target}: {sent.classname} {sent.content!s:.300}" for sent in self.im.sent]
        return "\n".join(runs + sent)

    def _on_model_call(self, request):
        self._trio.run_sync_soon(self.wake)
        return self.script and self.script(request)


class Node:
    """One claw, with a scratch home and workspace, and an environment that inherits only the time zone."""

    def __init__(self, world, folder, executable):
        self.world, self.executable = world, executable
        self.workspace = folder / "workspace"
        self.workspace.mkdir(parents=True)
        self.env = {**codex_env(folder, world.model.url), "CLAW_CODEX_BIN": str(bundled_codex_path())}
        if "TZ" in os.environ:  # so that a test can work out the times that claw shows
            self.env["TZ"] = os.environ["TZ"]
        self.home = Path(self.env["HOME"])
        self.config_file = self.home / ".config/codex/clawmessenger.json"
        self.service = None  # the latest `claw run`

    @property
    def config(self):
        return json.loads(self.config_file.read_bytes()) if self.config_file.exists() else {}

    @property
    def id(self):
        return self.config["accountId"]

    def configure(self, **keys):
        self.config_file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.config_file.write_text(json.dumps({**self.config, **keys}), encoding="utf-8")
        self.config_file.chmod(0o600)

    def files(self, pattern="*"):
        """The config file and what claw keeps beside it."""
        return sorted(path for path in self.config_file.parent.rglob(pattern) if path.is_file())

    def modes(self):
        """The permissions of `files`, by name. For checkpoints, it is their folder that must be private."""
        checkpoints = self.config_file.with_name("clawmessenger-checkpoints")
        assert not checkpoints.exists() or stat.S_IMODE(checkpoints.stat().st_mode) == 0o700
        others = (path for path in self.files() if not path.is_relative_to(checkpoints))
        return {path.name: stat.S_IMODE(path.stat().st_mode) for path in others}

    def chat(self, user=OWNER, *, group=""):
        return Chat(self, user, group)

    async def spawn(self, *args, env=(), piped=None):
        """Start any subcommand. Whatever `env` says, the server is the fake."""
        process = await trio.lowlevel.open_process(
            [self.executable, *args],
            stdin=subprocess.DEVNULL if piped is None else subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=self.workspace,
            env={**self.env, **dict(env), "CLAW_SERVER_URL": self.world.im.server_url},
            start_new_session=True,
        )
        run = Run(self.world, process)
        if piped is not None:
            async with process.stdin as pipe:
                await pipe.send_all(piped.encode())
        return run

    async def cli(self, *args, env=(), piped=None):
        """Run a subcommand to its end. `piped` is its input."""
        run = await self.spawn(*args, env=env, piped=piped)
        await run.wait()
        return run

    async def start(self, *args, env=()):
        """Start `claw run`, and wait until it is connected."""
        self.service = await self.spawn("run", *args, env=env)
        node_id = self.id
        await self.until(lambda: node_id in self.world.im.links, "claw to connect")
        return self.service

    async def start_web(self, *args):
        """Start `claw run` with no IM, or the command that `args` make, and return its sign-in link."""
        self.service = await self.spawn(*args or ["run"])
        return await self.until(lambda: self.service.link, "a sign-in link")

    async def stop(self, signum=signal.SIGTERM):
        """Signal the service, wait until it is gone and offline, and return its exit status."""
        self.service.signal(signum)
        await self.service.wait()
        node_id = self.config.get("accountId")
        await self.world.until(lambda: node_id not in self.world.im.links, "the connection to close")
        return self.service.status

    async def until(self, probe, what):
        """As `World.until`, but give up at once if the service ends."""
        await self.world.until(lambda: probe() or self.service.ended, what)
        found = probe()
        assert found, f"claw exited with {self.service.status} while waiting for {what}"
        return found


class Run:
    """One process of claw. `output` is its stdout and stderr together."""

    def __init__(self, world, process):
        self.command = " ".join(map(str, process.args))
        self.process = processes.with_pid(process.pid)
        self.ended = False
        self._world, self._child = world, process
        self._output = bytearray()
        self._offspring = set()
        world.runs.append(self)
        world.nursery.start_soon(self._watch)

    @property
    def status(self):
        return self._child.returncode

    @property
    def output(self):
        return self._output.decode(errors="replace")

    @property
    def link(self):
        """The web chat's sign-in link, if this process has printed one."""
        return (found := SIGN_IN_LINK.search(self.output)) and found[1]

    def descendants(self):
        """The living processes that this one started, including those seen before it died."""
        self._offspring.update(processes.children(self.process, recursive=True))
        return list(filter(processes.is_alive, self._offspring))

    def running(self, *command):
        """The descendants that have exactly that command line."""
        return [each for each in self.descendants() if processes.ask(each, "cmdline") == list(command)]

    def environments(self):
        """The command line and environment of each descendant, as JSON. A sandbox hides some."""
        found = (
            [processes.ask(each, what) for what in ("cmdline", "environ")] for each in self.descendants()
        )
        own = processes.ask(self.process, "cmdline")  # a child is a copy of claw until it starts its program
        return [json.dumps(each) for each in found if any(each) and each[0] != own]

    def signal(self, signum):
        self.descendants()  # once it is dead, they can no longer be traced to it
        self._child.send_signal(signum)

    async def wait(self):
        await self._world.until(lambda: self.ended, f"{self.command} to exit")
        return self.status

    async def destroy(self):
        processes.kill([*self.descendants(), self.process])
        await self._child.wait()

    async def _watch(self):
        async with self._child.stdout as pipe:
            async for chunk in pipe:
                self._output += chunk
                self._world.wake()
        await self._child.wait()
        self.ended = True
        self._world.wake()


class Chat:
    """One person's view of a private chat or a group. Each reply is read once."""

    def __init__(self, node, user, group):
        self._node, self._im, self._node_id = node, node.world.im, node.id
        self._user, self._group = user, group
        self._read = len(self.received)

    @property
    def received(self):
        """Every text message that the IM has accepted from the node for this chat."""
        here = (self._node_id, self._group or self._user, 0)
        texts = (sent for sent in self._im.sent if sent.classname in TEXT_CLASSES)
        return [sent for sent in texts if (sent.user, sent.target, sent.status) == here]

    @property
    def unread(self):
        return [sent.content["content"] for sent in self.received[self._read :]]

    async def say(self, text, *, mention=None, **how):
        """Send a text, mentioning the user id `mention` if given. `how` goes to the fake's `push`."""
        content = {"content": text}
        if mention:
            content["mentionedInfo"] = {"type": 2, "userIdList": [mention]}
        return await self._im.push(self._node_id, self._user, content, group=self._group, **how)

    async def redeliver(self, message):
        """Push what `say` returned again, as the IM does when it has missed an acknowledgement."""
        await self._im.publish(self._node_id, "s_msg", "Down", message, qos=1)

    async def reply(self):
        text, *_ = await self._node.until(lambda: self.unread, f"a reply to {self._group or self._user}")
        self._read += 1
        return text

    async def ask(self, text, **how):
        await self.say(text, **how)
        return await self.reply()


async def eventually(probe, what):
    """Poll for something that raises no event, such as a file's size or a grandchild's death."""
    with trio.move_on_after(TIMEOUT):
        while not (found := probe()):  # noqa: ASYNC110
            await trio.sleep(0.02)
        return found
    raise AssertionError(f"gave up waiting for {what}")

"""What every agent that runs commands must do about those that outlive their turn, on the real programs.

OpenCode takes seconds to start, so the clauses are steps of one conversation.
"""

import itertools
import json
import sys
import threading
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
import trio
from msgspec.structs import replace

from claw.agents import background
from claw.agents.acp.agent import AcpAgent
from claw.agents.acp.server import AcpTimeouts
from claw.agents.claude.agent import ClaudeAgent
from claw.agents.codex.agent import CodexAgent
from claw.agents.codex.server import CodexTimeouts
from claw.config.profiles import ProfileFile
from claw.core.capabilities import StopReport
from claw.core.turns import AgentError, CommandsEnded, Failure, TurnRequest, TurnStarted, Workspace
from tests.agents.acp import tools
from tests.agents.acp.binaries import OTHERS
from tests.agents.codex.rig import CODEX, until
from tests.agents.rig import Rig
from tests.fakes.model import ModelMock, Say
from tests.processes import ask, is_alive, kill, with_pid, working_in

pytestmark = pytest.mark.timeout(600)  # OpenCode starts three times in one test

REAL = [pytest.param(kind, marks=pytest.mark.agent_binary) for kind in ("builtin", "claude", "acp")]
QUIET = "</dev/null >/dev/null 2>&1"
# Codex itself ends the first two, which stay in the process group of a command that has finished.
# Gemini CLI and Qwen Code end the first, as they close the command's terminal.
PLAIN = "{server} " + QUIET + " &"
NOHUP = "nohup {server} " + QUIET + " &"
SETSID = "setsid {server} " + QUIET + " &"
DOUBLE_FORK = "( (setsid {server} " + QUIET + " &) & )"
NO_ENVIRONMENT = "env -i setsid {server} " + QUIET + " &"
NUMBERS = itertools.count(1001)
MCP_SERVER = """
import json, os, sys
for message in map(json.loads, sys.stdin):
    reply = {"error": {"code": -32601, "message": "Method not found"}}
    if message.get("method") == "initialize":
        about = {"protocolVersion": "2025-06-18", "serverInfo": {"name": "helper", "version": "1"}}
        reply = {"result": {"capabilities": {"tools": {}}, **about}}
    elif message.get("method") == "tools/list":
        reply = {"result": {"tools": [{"name": "nothing", "inputSchema": {"type": "object"}}]}}
        open(sys.argv[1], "w").write(str(os.getpid()))
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
"""


@pytest.fixture(params=[*REAL, *OTHERS, "cli"])
def rig(request, tmp_path):
    shell = {"command": "/bin/sh", "args": (), "session_mode": "stateless"}
    fields = shell if request.param == "cli" else {"allow": ("edit", "shell")}
    with ModelMock() as model:
        rig = Rig(request.param, tmp_path, model, **fields)
        (rig.folder / "server.sh").write_text("touch up-$1; sleep $1; true")
        yield rig
        left = working_in(rig.folder)
        kill(left)
        assert not left and not model.errors


class Chat:
    """One thread, and what its chat has been told."""

    def __init__(self, rig, sandbox="danger-full-access"):
        self.rig, self.thread, self.told = rig, None, []
        self.workspace = Workspace(rig.folder, sandbox)
        self.listener = self.told.append

    async def say(self, prompt, model=None):
        def note(event):
            if isinstance(event, TurnStarted):
                self.thread = event.thread

        request = TurnRequest(prompt, self.workspace, self.thread, model, on_commands_ended=self.listener)
        return await self.rig.agent.run_turn(request, note)

    async def run(self, script):
        return await self.say(script if self.rig.kind == "cli" else f"[[shell:{script}]]")

    async def start(self, *forms):
        """Start a server in each of these ways, in one turn, and return their command lines."""
        numbers = [next(NUMBERS) for _ in forms]
        servers = [f"sh server.sh {number}" for number in numbers]
        starts = [form.format(server=server) for form, server in zip(forms, servers, strict=True)]
        waits = [f"until [ -e up-{number} ]; do sleep 0.01; done" for number in numbers]
        await self.run("\n".join(["true", *starts, *waits]))  # Kimi joins a `cd` to the first line
        return servers

    @asynccontextmanager
    async def waiting_for_a_command(self):
        """A turn that is in the middle of a command. Its failure, if it has one, is kept."""

        async def turn():
            try:
                await self.run(f"sh server.sh {number}; true")
            except AgentError as error:
                self.error = error

        number = next(NUMBERS)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(turn)
            await until((self.rig.folder / f"up-{number}").exists)
            yield nursery.cancel_scope

    def listed(self):
        return sorted(command.label for command in self.rig.real_agent.background_commands(self.thread))

    async def stop(self):
        return await self.rig.real_agent.end_commands(self.thread)


def commands(rig):
    """Whatever runs in the workspace, but for Claude Code and bubblewrap, which exits a moment later."""
    agents = rig.processes() if rig.kind == "claude" else []
    return [each for each in working_in(rig.folder) if each not in agents and ask(each, "name") != "bwrap"]


def running(rig):
    """The command lines of the servers that the system shows."""
    lines = (" ".join(ask(process, "cmdline", [])) for process in commands(rig))
    return sorted({line for line in lines if line.startswith("sh server.sh")})


async def test_an_agent_keeps_track_of_background_commands(rig, monkeypatch):
    async with rig.serving():
        chat = Chat(rig)
        await ends_them_however_they_detach(rig, chat)
        await keeps_them_through_other_turns(rig, chat)
        await ends_them_with_a_cancelled_turn(rig, chat)
        await never_ends_another_chats(rig, chat)
        await keeps_none_that_nobody_would_hear_of(rig)
        with monkeypatch.context() as patch:
            await ends_them_past_the_limits(rig, chat, patch)
        if rig.kind != "cli":  # which has no process between turns
            await ends_them_when_the_agent_is_killed(rig, chat)
        (server,) = await chat.start(SETSID)
        await rig.registry.end_all_commands("shutdown")
        assert (chat.told, commands(rig)) == ([CommandsEnded((server,), "shutdown")], [])


@pytest.mark.parametrize("rig", OTHERS, indirect=True)
async def test_a_command_from_an_acp_agents_own_background_tool_is_listed_and_ended(rig):
    server = f"sh server.sh {next(NUMBERS)}"
    call = tools.run_in_background(rig.kind, server)
    rig.model.script = lambda request: (
        call if request.prompt.endswith("Serve") and not request.tool_output else None
    )
    async with rig.serving():
        chat = Chat(rig)
        await chat.say("Serve")
        await until(lambda: chat.listed() == running(rig) == [server])
        assert await chat.stop() == StopReport((server,))
        assert not commands(rig) and "fine" in await chat.run("echo fine")


@pytest.mark.parametrize("rig", OTHERS[1:], indirect=True)  # Gemini starts no turn by itself
async def test_a_message_is_answered_though_the_end_of_a_command_has_woken_the_agent(rig):
    woke, go = threading.Event(), rig.folder / "go"
    call = tools.run_in_background(rig.kind, "sh wait.sh")
    (rig.folder / "wait.sh").write_text("until test -e go; do sleep 0.02; done")

    def script(request):
        if not go.exists():
            return Say("Started.") if request.tool_output else call
        if woke.is_set():
            return Say("next")
        woke.set()
        return Say(["it ", "has ", "finished"], delay=1.5)

    rig.model.script = script
    async with rig.serving():
        chat = Chat(rig)
        await chat.say("Serve")
        go.touch()
        await until(woke.is_set)
        assert await chat.say("And now?") == "next"


@pytest.mark.parametrize("rig", REAL[:1], indirect=True)
async def test_the_login_shell_that_codex_reads_for_a_new_thread_is_nobodys_command(rig):
    """A slow shell profile outlasts a quick turn. Ending it would cost that thread the user's settings."""
    home = Path(rig.environ["HOME"])
    async with rig.serving():
        chat, other = Chat(rig), Chat(rig)
        servers = await chat.start(SETSID)
        wait = "touch ~/waiting; until [ -e ~/go ]; do sleep 0.01; done; touch ~/read"
        (home / ".bash_profile").write_text(wait)
        await other.say("hi")
        await until((home / "waiting").exists)
        assert await chat.stop() == StopReport(tuple(servers))
        assert await other.stop() == StopReport()
        (home / "go").touch()
        await until((home / "read").exists)


async def ends_them_however_they_detach(rig, chat):
    in_group = {"builtin": [], "gemini": [NOHUP], "qwen": [NOHUP]}.get(rig.kind, [PLAIN, NOHUP])
    servers = await chat.start(*in_group, SETSID, DOUBLE_FORK, NO_ENVIRONMENT)
    await until(lambda: chat.listed() == servers)
    assert running(rig) == servers
    report = await chat.stop()
    assert (sorted(report.ended), report.survivors, report.is_complete) == (servers, (), True)
    assert not commands(rig) and not chat.listed() and not chat.told
    assert await chat.stop() == StopReport()


async def keeps_them_through_other_turns(rig, chat):
    servers = await chat.start(SETSID)
    with pytest.raises(AgentError):
        await chat.say("exit 3" if rig.kind == "cli" else "[[http:400]]")
    assert "fine" in await chat.run("echo fine")
    if rig.kind == "builtin":  # the only one that /model applies to
        await chat.say("hi", model="other-model")
        assert rig.model.requests[-1].body["model"] == "other-model"
    for _ in range(4):  # more than Claude Code's idle processes
        await Chat(rig).say("true")
    assert running(rig) == servers and not chat.told
    assert await chat.stop() == StopReport(tuple(servers))


async def ends_them_with_a_cancelled_turn(rig, chat):
    (server,) = await chat.start(NO_ENVIRONMENT)
    async with chat.waiting_for_a_command() as turn:
        turn.cancel()
    assert not commands(rig)
    report = await chat.stop()
    assert server in report.ended and not report.survivors and not chat.told


async def never_ends_another_chats(rig, chat):
    other, servers = Chat(rig), {}

    async def start(chat):
        servers[chat] = await chat.start(SETSID, NO_ENVIRONMENT)

    async with trio.open_nursery() as nursery:
        nursery.start_soon(start, chat)
        nursery.start_soon(start, other)
    await until(lambda: (chat.listed(), other.listed()) == (servers[chat], servers[other]))
    async with chat.waiting_for_a_command() as turn:
        turn.cancel()
    assert set(servers[chat]) <= set((await chat.stop()).ended)
    assert running(rig) == servers[other]
    assert sorted((await other.stop()).ended) == servers[other]
    assert not chat.told and not other.told


async def keeps_none_that_nobody_would_hear_of(rig):
    chat = Chat(rig)
    chat.listener = None
    await chat.start(SETSID)
    await until(lambda: not commands(rig))


async def ends_them_past_the_limits(rig, chat, patch):
    patch.setattr(background, "MAX_KEPT", 1)
    patch.setattr(background, "SCAN_EVERY", 0.05)
    other = Chat(rig)
    older, newer = await chat.start(SETSID), await other.start(SETSID)
    await until(lambda: chat.told)
    assert (chat.told, running(rig)) == ([CommandsEnded(tuple(older), "too_many")], newer)
    patch.setattr(background, "MAX_AGE", 0)
    await until(lambda: other.told)
    assert (other.told, commands(rig)) == ([CommandsEnded(tuple(newer), "too_old")], [])
    chat.told.clear()


async def ends_them_when_the_agent_is_killed(rig, chat):
    (server,) = await chat.start(NO_ENVIRONMENT)
    async with chat.waiting_for_a_command():
        kill(rig.processes())
    assert (chat.error.failure, chat.error.detail) == (Failure.AGENT_DIED, "signal 9, SIGKILL")
    await until(lambda: chat.told and not commands(rig))
    assert server in chat.told[0].labels and {ended.why for ended in chat.told} == {"agent_died"}
    chat.told.clear()


def impatient_agent_with_a_helper(rig, pid_file):
    """An agent that has an MCP server, and closes at once whatever is idle."""
    helper = [sys.executable, "-c", MCP_SERVER, str(pid_file)]
    if rig.kind == "builtin":
        table = f"[mcp_servers.helper]\ncommand = {json.dumps(helper[0])}\nargs = {json.dumps(helper[1:])}"
        with Path(rig.environ["CODEX_HOME"], "config.toml").open("a") as config:
            config.write(f"\n{table}\n")
        return CodexAgent(
            CODEX, rig.environ, timeouts=CodexTimeouts(idle_thread=0.05, idle_process=0.05), eager=False
        )
    if rig.kind == "claude":
        servers = json.dumps({"mcpServers": {"helper": {"command": helper[0], "args": helper[1:]}}})
        return ClaudeAgent(replace(rig.profile, args=(f"--mcp-config={servers}",)), rig.environ, idle=0.05)
    config = json.loads(rig.profile.env["OPENCODE_CONFIG_CONTENT"])
    config["mcp"] = {"helper": {"type": "local", "command": helper}}
    rig.profile.env["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
    return AcpAgent(rig.profile, rig.environ, timeouts=AcpTimeouts(idle_process=0.05))


@pytest.mark.parametrize("rig", REAL[:3], indirect=True)
async def test_a_command_keeps_its_agent_from_being_closed_and_a_helper_does_not(rig, monkeypatch):
    """Codex and Claude Code hold the command themselves, and Codex does so in its sandbox."""
    checks, last_ran = [], background.CommandKeeper.last_ran
    monkeypatch.setattr(
        background.CommandKeeper, "last_ran", lambda *args: checks.append(1) or last_ran(*args)
    )
    command, pid_file = "sh server.sh 300", rig.scratch / "helper.pid"
    prompt = {
        "builtin": f"[[tool:exec_command {json.dumps({'cmd': command, 'yield_time_ms': 250})}]]",
        "claude": f"[[tool:Bash {json.dumps({'command': command, 'run_in_background': True})}]]",
        "acp": f"[[shell:{PLAIN.format(server=command)}]]",
    }[rig.kind]
    rig.agent, chat = impatient_agent_with_a_helper(rig, pid_file), Chat(rig, "workspace-write")
    async with trio.open_nursery() as nursery:
        nursery.start_soon(rig.agent.serve)
        await chat.say(prompt)
        await until(lambda: (rig.folder / "up-300").exists() and pid_file.exists() and pid_file.read_text())
        agents, helper = rig.processes(), with_pid(int(pid_file.read_text()))
        with pytest.raises(AgentError):
            await chat.say("[[http:400]]")
        checks.clear()
        await until(lambda: len(checks) > 10)
        assert [each.label for each in rig.agent.background_commands(chat.thread)] == [command]
        assert (running(rig), rig.processes()) == ([command], agents) and is_alive(helper)

        kill(process for process in working_in(rig.folder) if ask(process, "cmdline") == ["sleep", "300"])
        await until(lambda: not rig.processes() and not is_alive(helper))
        assert not chat.told
        nursery.cancel_scope.cancel()


@pytest.mark.parametrize("rig", ["cli"], indirect=True)
async def test_an_edit_of_the_profile_ends_its_commands_though_another_chats_turn_goes_on(rig):
    async with rig.serving():
        chat = Chat(rig)
        servers = await chat.start(PLAIN)
        async with Chat(rig).waiting_for_a_command() as turn:
            ProfileFile(rig.scratch / "profiles.json").save([replace(rig.profile, timeout=99)])
            await until(lambda: rig.registry.troubles() and chat.told)
            assert chat.told == [CommandsEnded(tuple(servers), "agent_closed")]
            assert len(running(rig)) == 1
            turn.cancel()


@pytest.mark.parametrize("rig", ["cli"], indirect=True)
async def test_a_command_that_holds_a_finished_runs_output_is_neither_blocked_nor_cut_off(rig):
    flood = "until [ -e go ]; do sleep 0.01; done; head -c 1000000 /dev/zero && touch printed"
    async with rig.serving():
        assert await Chat(rig).run(f"({flood}) & echo started") == "started"
        (rig.folder / "go").touch()
        await until((rig.folder / "printed").exists)


@pytest.mark.parametrize("rig", REAL[:2], indirect=True)
async def test_commands_outlast_a_sign_out_until_a_turn_needs_a_new_process(rig):
    async with rig.serving():
        chat = Chat(rig)
        servers = await chat.start(SETSID)
        with pytest.raises(AgentError) as caught:
            await chat.say("[[http:401]]")
        assert (caught.value.failure, running(rig), chat.told) == (Failure.SIGNED_OUT, servers, [])
        assert await chat.say("[[say:signed in]]") == "signed in"
        await until(lambda: chat.told)
        assert (chat.told, running(rig)) == ([CommandsEnded(tuple(servers), "agent_closed")], [])

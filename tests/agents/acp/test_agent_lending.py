"""Which process takes a thread's turn, with a scripted agent that keeps each open session in memory."""

import json
import sys

import pytest
import trio
from msgspec.structs import replace

from claw.agents.acp.workers import MAX_IDLE
from claw.core.turns import AgentError, Failure, Workspace
from tests.agents.codex.rig import until
from tests.agents.rig import Rig
from tests.agents.test_contract_background import Chat
from tests.outside_tmp import folder_outside_tmp

# A prompt is a shell script. The answer is the agent's pid, and how many turns it knows the session has had.
AGENT = """
import json, os, subprocess, sys, uuid

def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

def update(**fields):
    send(method="session/update", params={"sessionId": name, "update": fields})

capabilities, folder, turns = json.loads(sys.argv[1]), sys.argv[2], {}
for message in map(json.loads, sys.stdin):
    method, params = message.get("method"), message["params"]
    name = params.get("sessionId") or uuid.uuid4().hex
    result = {"sessionId": name, "stopReason": "end_turn", "agentCapabilities": capabilities}
    saved = os.path.join(folder, name)
    if method == "session/new":
        if os.path.exists(doom := os.path.join(folder, "doom")):
            sys.exit(os.remove(doom))
        turns[name] = 0
    elif method == "session/load":
        turns.setdefault(name, int(open(saved).read()))
    elif method == "session/close":
        del turns[name]
    elif method == "session/prompt":
        update(sessionUpdate="tool_call", toolCallId="c", kind="execute", title="a script")
        subprocess.run(params["prompt"][0]["text"], shell=True, cwd=folder, stdin=subprocess.DEVNULL)
        turns[name] += 1
        with open(saved, "w") as file:
            file.write(str(turns[name]))
        answer = f"{os.getpid()} {turns[name]}"
        update(sessionUpdate="agent_message_chunk", content={"type": "text", "text": answer})
    if "id" in message:
        send(id=message["id"], result=result)
"""
LOADS = {"loadSession": True}
CLOSES = {"loadSession": True, "sessionCapabilities": {"close": {}}}
SERVER = "sleep 300 >/dev/null 2>&1 &"


class ScriptedRig(Rig):
    def __init__(self, scratch, capabilities):
        self.capabilities = json.dumps(capabilities)
        super().__init__("acp", scratch, None, allow=("edit", "shell"))

    def _program(self):
        return {"command": sys.executable, "args": ("-Sc", AGENT, self.capabilities, str(self.folder))}


async def say(chat, script="true"):
    process, turns = (await chat.say(script)).split()
    return process, int(turns)


@pytest.mark.parametrize("capabilities", [LOADS, CLOSES], ids=["loads", "closes"])
async def test_a_thread_that_moves_between_processes_never_meets_an_outdated_copy(tmp_path, capabilities):
    rig = ScriptedRig(tmp_path, capabilities)
    async with rig.serving():
        mover, one, two = Chat(rig), Chat(rig), Chat(rig)
        first, _ = await say(mover)
        assert await say(one, SERVER) == (first, 1)  # chats that speak in turn share a process
        second, turns = await say(mover)
        assert second != first and turns == 2
        assert await say(two, SERVER) == (second, 1)
        assert await say(one) == (first, 2)
        assert (await one.stop()).ended

        third, turns = await say(mover)
        assert turns == 3 and (third == first) == (capabilities == CLOSES)
        assert len(rig.processes()) == 2 and two.listed() and not two.told


async def test_chats_that_speak_at_once_get_a_process_each(tmp_path):
    rig = ScriptedRig(tmp_path, LOADS)
    async with rig.serving(), trio.open_nursery() as nursery:
        slow = Chat(rig)
        nursery.start_soon(slow.say, "until [ -e go ]; do sleep 0.01; done")
        await until(lambda: slow.thread)
        with pytest.raises(AgentError) as caught:
            await slow.say("true")
        assert caught.value.failure is Failure.THREAD_BUSY
        await say(Chat(rig), "touch go")
        assert len(rig.processes()) == 2


async def test_threads_that_cannot_move_share_their_process_and_keep_their_own_commands(tmp_path):
    rig = ScriptedRig(tmp_path, {})
    async with rig.serving():
        one, two = Chat(rig), Chat(rig)
        process, _ = await say(one, SERVER)
        assert await say(two, SERVER) == (process, 1)
        assert await say(one) == (process, 2)
        assert len((await one.stop()).ended) == len(two.listed()) == 1


async def test_a_process_that_dies_is_replaced_only_before_it_has_the_prompt(tmp_path):
    rig = ScriptedRig(tmp_path, LOADS)
    async with rig.serving():
        first, _ = await say(Chat(rig))
        (rig.folder / "doom").touch()
        second, turns = await say(Chat(rig))
        assert second != first and turns == 1
        with pytest.raises(AgentError) as raised:
            await say(Chat(rig), "echo ran >> runs; kill -9 $PPID")
    assert (raised.value.failure, (rig.folder / "runs").read_text()) == (Failure.AGENT_DIED, "ran\n")


# As OpenCode makes its database: a second process fails if it finds that half done.
SETS_UP = """
import os, sys
home = sys.argv[2]
if not os.path.exists(home + "/done"):
    os.mkdir(home + "/begun")
    sys.stdin.buffer.peek()
    import json, subprocess, uuid  # which takes a moment
    os.mkdir(home + "/done")
"""


async def test_the_first_process_sets_up_the_agents_data_before_others_start(tmp_path):
    rig, answers = ScriptedRig(tmp_path, LOADS), []
    rig.profile = replace(rig.profile, args=("-Sc", SETS_UP + AGENT, *rig.profile.args[2:]))

    async def ask():
        answers.append(await rig.ask("true"))

    async with rig.serving(), trio.open_nursery() as nursery:
        for _ in range(4):
            nursery.start_soon(ask)
    assert len(set(answers)) == 4


async def test_a_narrowed_thread_leaves_its_process_and_can_still_stop_its_commands(tmp_path):
    rig = ScriptedRig(tmp_path, LOADS)
    with folder_outside_tmp() as outside:
        async with rig.serving():
            chat = Chat(rig)
            await say(chat, SERVER)
            for level in ("develop", "edit"):
                chat.workspace = Workspace(rig.folder).at(level)
                await say(chat, f"touch {outside}/made; {SERVER}")
            await until(lambda: len(chat.listed()) == 3)
            assert not (outside / "made").exists()
            assert len((await chat.stop()).ended) == 3 and not chat.listed()


async def test_ever_new_sandboxes_do_not_pile_up_processes(tmp_path):
    rig = ScriptedRig(tmp_path, LOADS)
    rig.settings = {"hide": ("*.pem",)}
    async with rig.serving():
        chat = Chat(rig, "workspace-write")
        for number in range(3 * MAX_IDLE):
            (rig.folder / f"{number}.pem").write_text("DECOY")
            assert (await say(chat, "cat *.pem > seen"))[1] == number + 1
            assert not (rig.folder / "seen").read_text()
        assert len(rig.processes()) <= MAX_IDLE


async def test_an_unknown_agent_that_cannot_keep_its_state_is_told_the_cure():
    with folder_outside_tmp() as scratch:
        rig = ScriptedRig(scratch, LOADS)
        keeps_state = f"open('{scratch}/state/log', 'w')\n"
        (scratch / "state").mkdir()
        rig.profile = replace(rig.profile, args=("-Sc", keeps_state + AGENT, *rig.profile.args[2:]))
        async with rig.serving():
            with pytest.raises(AgentError) as caught:
                await rig.ask("true", access="edit")
        assert "Read-only" in caught.value.detail and '"state_dirs"' in caught.value.detail
        rig.profile = replace(rig.profile, state_dirs=(str(scratch / "state"),))
        async with rig.serving():
            assert await rig.ask("true", access="edit")

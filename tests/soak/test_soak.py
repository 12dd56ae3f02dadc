"""The short soak, and proof that it can fail. `make soak` runs the long one."""

import sys

import pytest
import trio

from tests.links.rigs import FRIEND, STRANGER
from tests.outside_tmp import folder_outside_tmp
from tests.soak.agents import AGENTS
from tests.soak.audit import Audit
from tests.soak.faults import Faults, cycle, inject_faults, plan
from tests.soak.ledger import GROUP
from tests.soak.people import try_everything
from tests.soak.soak import open_soak

pytestmark = [
    pytest.mark.agent_binary,
    pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit"),
    pytest.mark.timeout(900),
]


@pytest.fixture
def scratch():
    with folder_outside_tmp() as folder:
        yield folder


async def test_every_promise_holds_through_a_cycle_of_faults(scratch):
    # OpenCode is slow to start, and has a process for each chat, so only one chat asks it.
    async with open_soak(scratch, "paired", agents=("codex", "claude"), web_agents=("opencode",)) as soak:
        async with trio.open_nursery() as nursery:
            chats = soak.chat("telegram", GROUP), soak.chat("feishu", GROUP), soak.chat("web", FRIEND)
            for chat, agent in zip(chats, AGENTS, strict=True):
                nursery.start_soon(try_everything, soak, chat, agent)
        each_once = sorted(set(cycle(soak.rigs)))
        await inject_faults(soak, 1, plan(1, each_once, len(each_once)), pause=0.1, runs_per_fault=1)
        await soak.finish()
    print(soak.ledger.timeline())  # pytest shows it if the test failed
    assert Audit(soak.ledger).findings == []
    assert len({fault.kind for fault in soak.ledger.faults}) == 16
    assert {fault.target for fault in soak.ledger.faults} >= set(AGENTS)


async def redeliver(soak, chat):
    await Faults(soak).inject("redelivery", "classic")


async def throttle_an_answer(soak, chat):
    soak.rigs["classic"].throttle(1)
    await soak.say(chat)
    await soak.until(soak.rigs["classic"].throttled, "the rate limit")


async def ask_for_a_file(soak, chat):
    await soak.say(chat, "send file")


async def write_as_a_stranger(soak, _):
    await soak.ask(soak.chat("classic", STRANGER))


async def wait_until_claw_has_an_answer(soak, chat):
    message = await soak.say(chat, "stream")
    await soak.until(lambda: soak.read_tap() or soak.ledger.first_event("waited", message.tag), "the answer")


async def kill_claw_after_an_answer(soak, chat):
    await wait_until_claw_has_an_answer(soak, chat)
    await Faults(soak).inject("kill claw")


async def stop_after_an_answer(soak, chat):
    await wait_until_claw_has_an_answer(soak, chat)
    await soak.ask(chat, "stop")


async def stop_a_command(soak, chat):
    message = await soak.ask(chat, "detach")
    await soak.until(lambda: message.tag in soak.ledger.commands, "the command")
    await soak.ask(chat, "stop")


async def send_an_album(soak, chat):
    await soak.say(chat, "read album")


async def test_a_process_or_command_that_should_have_ended_is_a_leak(tmp_path):
    async with open_soak(tmp_path, "classic", others=(), agents=("codex",)) as soak:
        message = await soak.ask(soak.chat("classic"), "detach")
        await soak.until(lambda: message.tag in soak.ledger.commands, "the command")
        soak.grace = 0
        await soak.expect_end([claw := soak.node.service.process], lambda asked: True, "its time")
    process, command = soak.ledger.leaks
    assert f"pid={claw.pid}," in process
    assert message.tag in command


@pytest.mark.parametrize(
    ("bug", "provoke", "caught"),
    [
        ("forget_messages", redeliver, "ran twice"),
        ("never_retry", throttle_an_answer, "answer lost"),
        ("send_files_twice", ask_for_a_file, "sent twice"),
        ("allow_everyone", write_as_a_stranger, "stranger obeyed"),
        ("hold_streamed_answers", kill_claw_after_an_answer, "answer lost"),
        ("hold_streamed_answers", stop_after_an_answer, "answer lost"),
        ("leave_commands", stop_a_command, "not stopped"),
        ("fetch_one_file", send_an_album, "file lost"),
    ],
)
async def test_a_broken_claw_is_caught(tmp_path, bug, provoke, caught):
    async with open_soak(tmp_path, "classic", others=(), agents=("codex",), bugs=[bug]) as soak:
        await provoke(soak, soak.chat("classic"))
        await soak.finish()
    print(soak.ledger.timeline())
    assert caught in Audit(soak.ledger).broken

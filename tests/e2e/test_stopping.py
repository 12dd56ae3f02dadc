"""A turn that ends early, by /stop, a dead agent or a signal, leaves nothing running."""

import signal

import pytest

from claw.texts import Say
from tests import processes
from tests.e2e.harness import eventually
from tests.phrases import says


async def start_appending(node, chat):
    """Have Codex run a command that appends to a file for a minute or more; return the file."""
    file = node.workspace / "ticks"
    await chat.say("[[shell:for i in $(seq 3000); do echo tick >> ticks; sleep 0.02; done]]")
    await eventually(lambda: file.exists() and file.read_text().count("tick") >= 10, "the command to run")
    return file


async def test_stop_ends_the_running_command_and_discards_the_queue(world, node):
    chat = node.chat()
    file = await start_appending(node, chat)
    assert says(await chat.ask("then this"), Say.QUEUED)
    assert str(node.workspace) in await chat.ask("/status")
    writers = [
        each for each in node.service.descendants() if ">> ticks" in str(processes.ask(each, "cmdline"))
    ]
    assert writers

    notice = await chat.ask("/stop")
    size, calls = file.stat().st_size, len(world.prompts)
    assert says(notice, Say.STOPPED_TURN)
    assert says(notice, Say.DISCARDED, count=1)
    assert says(await chat.reply(), Say.ONE_FILE_CHANGED)
    assert await chat.ask("next") == "echo: next"
    await eventually(lambda: not any(map(processes.is_alive, writers)), "the command to be gone")
    assert file.stat().st_size == size
    assert world.prompts[calls:] == ["next"]
    assert "then this" not in world.prompts


async def test_after_a_model_failure_or_a_killed_agent_the_next_message_works(world, node):
    chat = node.chat()
    failure = await chat.ask("[[http:429]]")
    assert says(failure, Say.RATE_LIMITED) and says(failure, Say.ASK_RETRY)
    assert await chat.ask("again") == "echo: again"

    await chat.say("think [[hang]]")
    await world.model_call("think")
    processes.kill(processes.agents_of(node.service.process))
    assert says(await chat.reply(), Say.AGENT_DIED)
    assert await chat.ask("next") == "echo: next"
    assert "echo: again" in str(world.model.requests[-1].body)
    assert world.prompts == ["[[http:429]]", "again", "think [[hang]]", "next"]


@pytest.mark.parametrize("signum", [signal.SIGTERM, signal.SIGINT], ids=lambda signum: signum.name)
async def test_a_signal_in_mid_turn_tells_the_chat_and_leaves_no_child(node, signum):
    chat = node.chat()
    await start_appending(node, chat)
    assert node.service.descendants()

    assert await node.stop(signum) == 0
    assert not node.service.descendants()
    notice, *summary = chat.unread  # on a busy machine, the shutdown does not wait for the summary
    assert says(notice, Say.SHUT_DOWN) and all(says(each, Say.ONE_FILE_CHANGED) for each in summary)
    assert "Traceback" not in node.service.output

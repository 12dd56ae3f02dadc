"""The steps of a whole job that are the same on every chat service."""

from claw.texts import Say
from tests import processes
from tests.e2e.harness import eventually
from tests.e2e.leaks import ANSWER, PROMPT
from tests.soak.agents import AGENTS, write_profiles

TICKING = "for i in $(seq 3000); do echo tick >> {}; sleep 0.02; done"


def add_every_agent(node):
    """Call it before claw starts."""
    write_profiles(node, AGENTS)


async def work_with_every_agent(bot):
    """In the chat of a `test_channels.Bot`, each real agent runs a command, and is stopped in another.

    The chat is left with Codex.
    """
    for agent in reversed(AGENTS):
        await bot.ask(f"/agent {agent}", expect=Say.NOW_ANSWERS)
        await bot.ask(f"{PROMPT} [[shell:echo {ANSWER} by {agent}]]", expect=f"{ANSWER} by {agent}")
        await _stop_a_command(bot, f"{agent}-ticks")


async def _stop_a_command(bot, file):
    node = bot.node
    await bot.say(f"[[shell:{TICKING.format(file)}]]")
    await eventually((node.workspace / file).exists, "the command to run")
    writers = [
        each for each in node.service.descendants() if f">> {file}" in str(processes.ask(each, "cmdline"))
    ]
    await bot.ask("/stop", expect=Say.STOPPED_TURN)
    assert writers and not any(map(processes.is_alive, writers))

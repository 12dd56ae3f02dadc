"""What the sandbox adds to a turn: the same turns on one agent, through a claw for each setting."""

from contextlib import AsyncExitStack

import pytest

from bench.bare import open_bare_codex
from bench.bridged import start_claw
from bench.figures import Result, Series, differences
from bench.latency import ROUNDS_PER_THREAD, by_side, play_round
from tests.agents import binaries

CODEX, NONE = "Codex", "hide []"
AGENTS = {CODEX: None, "Claude Code": ("claude", binaries.claude), "OpenCode": ("acp", binaries.opencode)}
SETTINGS = {
    NONE: {"hide": []},
    "default": {"hide": ["default"]},
    "develop": {"hide": ["default"], "access": "develop", "allowHosts": ["packages.test"]},
}
TURNS = {  # the options of a round
    "first turn": {"new_chat": True},
    "text turn": {},
    "one command": {"prompt": "[[shell:echo $((6*7))up]]", "expected": "42up"},
}


async def measure(agent, world, rounds):
    title = f"What the sandbox adds: {agent}"
    async with AsyncExitStack() as stack:
        try:
            sides = await _contenders(agent, world, stack)
        except pytest.skip.Exception as missing:
            return Result(title, [], [], [str(missing)])
        series = []
        for turn, options in TURNS.items():
            played = []
            for number in range(rounds):
                if number % ROUNDS_PER_THREAD == 0:
                    await play_round(world, sides, number, new_chat=True)
                played.append(await play_round(world, sides, number, **options))
            series += _series(turn, by_side(played))
    return Result(title, series, [])


async def _contenders(agent, world, stack):
    """For Codex also the floors, which tell Codex's own cost from claw's."""
    sides = {}
    for number, (name, config) in enumerate(SETTINGS.items()):
        scratch, profile = world.scratch / f"agent{number}", None
        if agent == CODEX:
            floor = open_bare_codex(scratch, world.model.url, config=config)
            sides[f"floor, {name}"] = await stack.enter_async_context(floor)
        else:
            kind, find = AGENTS[agent]
            profile = {"type": kind, "allow": ["edit", "shell"], **vars(find(scratch, world.model.url))}
        sides[f"claw, {name}"] = await start_claw(world, profile=profile, undo=False, **config)
    return sides


def _series(turn, times):
    for side in sorted(times, key=lambda side: side.startswith("floor")):
        base = f"{side.partition(',')[0]}, {NONE}"
        if side == base:
            yield Series(f"{turn}: {side}", "ms", times[side])
        else:
            yield Series(f"{turn}: {side} adds", "ms", differences(times[side], times[base]))

"""The same turns on the floor, through claw and through the baseline, which take turns to go first."""

from contextlib import asynccontextmanager
from statistics import median

import trio

from bench import baseline, standin
from bench.bare import CLAWS_TOOLS, open_bare_codex
from bench.bridged import LIKE_BASELINE, start_baseline, start_claw
from bench.figures import Result, Series, differences, over_floor, times_faster

FLOOR, CLAW, BASELINE = "floor", "claw", "baseline"
STANDIN_FLOOR, STANDIN_CLAW = "floor, instant stand-in for Codex", "claw, instant stand-in for Codex"
EQUIPPED = "floor, with claw's tools"

ROUNDS_PER_THREAD = 10  # a turn slows as its thread grows
PAUSE = 0.15  # seconds before each turn, for the work that follows the one before to end
SHORTEST_ROUND = 0.6  # seconds, which keeps claw under RongCloud's five sends a second
STREAM = "[[stream:26:0.2]]"  # five seconds
STAGGER = 1.1  # seconds between the starts of streams, so that no start meets another, or an end


async def follow_up(world, rounds):
    program = standin.install(world.scratch)
    async with (
        _contenders(world) as sides,
        open_bare_codex(world.scratch / "instant", world.model.url, program) as instant,
        open_bare_codex(world.scratch / "equipped", world.model.url, tools=CLAWS_TOOLS) as equipped,
    ):
        sides[STANDIN_FLOOR] = instant
        sides[STANDIN_CLAW] = await start_claw(world, program=program, **LIKE_BASELINE)
        sides[EQUIPPED] = equipped
        played = []
        for number in range(rounds):
            if number % ROUNDS_PER_THREAD == 0:
                await play_round(world, sides, number, new_chat=True)
            played.append(await play_round(world, sides, number))
    times = by_side(played)
    own = differences(times.pop(STANDIN_CLAW), times.pop(STANDIN_FLOOR))
    return Result(
        "Follow-up turn",
        [
            *_series(times),
            Series("the same, with an instant stand-in for Codex", "ms", own),
            Series("what claw's tools add to the floor", "ms", differences(times[EQUIPPED], times[FLOOR])),
        ],
        [*_against_baseline(times, 3), over_floor(times[CLAW], times[FLOOR], 10)],
        _ceiling(times),
    )


async def first_turn(world, rounds):
    async with _contenders(world) as sides:
        await play_round(world, sides, 0, new_chat=True)
        times = by_side([await play_round(world, sides, number, new_chat=True) for number in range(rounds)])
    return Result("First turn in a new chat", _series(times), _against_baseline(times, 2), _ceiling(times))


async def first_text(world, rounds):
    async with _contenders(world, streaming=True) as sides:
        await play_round(world, sides, 0, new_chat=True)
        times = by_side([await _streamed_round(sides, number) for number in range(rounds)])
    verdict = over_floor(times[CLAW], times[FLOOR], 20)
    return Result("First visible text of a 5 s answer", _series(times), [verdict])


@asynccontextmanager
async def _contenders(world, **config):
    async with open_bare_codex(world.scratch / "floor", world.model.url) as floor:
        sides = {FLOOR: floor, CLAW: await start_claw(world, **LIKE_BASELINE, **config)}
        if not baseline.obstacle():
            sides[BASELINE] = await start_baseline(world)
        yield sides


def in_order(sides, number):
    """Rotated, and reversed every other round, so that no side always follows the same one."""
    names = list(sides)
    shift = number // 2 % len(names)
    return (names[shift:] + names[:shift])[:: -1 if number % 2 else 1]


async def play_round(world, sides, number, *, new_chat=False, prompt=None, expected=None):
    """One turn on each side. Without a `prompt`, the model echoes a line of text."""
    times, prompt, ends = {}, prompt or f"round {number}", trio.current_time() + SHORTEST_ROUND
    for name in in_order(sides, number):
        await trio.sleep(PAUSE)
        timing = await sides[name].turn(prompt, new_chat=new_chat)
        is_right = expected in timing.answer if expected else timing.answer == f"echo: {prompt}"
        assert is_right, (name, timing.answer)
        times[name] = timing.whole
    world.model.requests.clear()
    await trio.sleep_until(ends)
    return times


async def _streamed_round(sides, number):
    times = {}

    async def stream(name):
        timing = await sides[name].turn(STREAM)
        assert timing.answer.split()[-1] == "t25", (name, timing.answer)
        times[name] = timing.first_text

    async with trio.open_nursery() as nursery:
        for name in in_order(sides, number):
            await trio.sleep(STAGGER)
            nursery.start_soon(stream, name)
    return times


def by_side(rounds):
    return {name: [times[name] for times in rounds] for name in rounds[0]}


def _series(times):
    rows = [Series(name, "ms", times[name]) for name in (FLOOR, CLAW, BASELINE) if name in times]
    return [
        *rows,
        Series("claw less the floor, round by round", "ms", differences(times[CLAW], times[FLOOR])),
    ]


def _against_baseline(times, least):
    return [times_faster(times[CLAW], times[BASELINE], least)] if BASELINE in times else []


def _ceiling(times):
    if BASELINE not in times:
        return []
    ratio = median(slow / fast for fast, slow in zip(times[FLOOR], times[BASELINE], strict=True))
    return [f"The floor itself is {ratio:.2f} times as fast as the baseline."]

"""One chat never holds up another: /stop's worst time, and the memory added, while claw handles a hard case.

Each case gets a new `claw run`, with its real links and renderers between the fake services and the stand-in
for Codex. To run some of the cases, or another version of claw:

    python -m bench.hard_cases --claw other/.venv/bin/claw "wide table"
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import asynccontextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import click
import trio

from bench import baseline, standin
from bench.figures import Result, Series, Verdict, render
from bench.hard_texts import BLANK_CODE, HOSTILE, MEGABYTE, ORDINARY, WIDE_TABLE, shaped
from bench.in_process import check
from bench.memory import MemoryWatch
from bench.stopper import Stop, open_api, time_stop
from tests.e2e.harness import CLAW, open_world
from tests.links.rigs import FRIEND, RIGS
from tests.links.rigs.web import TOKEN

STOP_TARGET_MS = 100
MEMORY_TARGET_MIB = 50
GIVE_UP = 90  # seconds for one case
STRANGERS = 500
STRANGER_PAUSE = 0.005  # seconds between them, so that stops fall among them as well as after them
LONG_LINE = 19 * MEGABYTE
MANY = 20  # chats that get the same answer
CHAT_PAUSE = 0.1  # seconds between their prompts, so about ten answers stream at any time
IM_PAUSE = 1.1  # seconds between stops on an IM, which keeps them within each one's limit for a chat
LOOK_EVERY = 1.2  # seconds between looks for an answer, which takes one to stream
FLOOD = 12  # messages of an answer that does not go as a file; further ones would show nothing new
# The web chat is given every shape.
SHAPES_FOR_IMS = ("prose", "tables", "one code block", "wide tables", "open brackets", "empty fences")


class Case(NamedTuple):
    """`await act(claw)` returns when claw has dealt with it."""

    name: str
    link: str  # a key of `RIGS`
    act: Callable
    is_one_answer: bool = True  # and so has a target for memory


class Outcome(NamedTuple):
    """What one run of a case showed."""

    stops: list[Stop]
    added: float  # MiB
    is_done: bool


class RunningClaw:
    """A `claw run`, and the ways to its users. `rig` is its IM, or None if it has only the web chat."""

    def __init__(self, node, http, rig, agent):
        self.node, self.http, self.rig = node, http, rig
        self.agent = agent  # the stand-in's command
        self.process = node.service.process
        self.im_stops = []

    def write(self, text):
        """Outside the workspace, or a turn that is being stopped would report the file as its change."""
        (path := self.node.workspace.with_name("text.md")).write_text(text, "utf-8")
        return path

    async def ask_on_web(self, prompt):
        """Return the bot's answer. Fetching the history again and again is part of the case."""
        chat = (await self.http.post("chats", json={})).json()["id"]
        (await self.http.post(f"chats/{chat}/messages", json={"id": "m", "text": prompt})).raise_for_status()
        while True:
            await trio.sleep(LOOK_EVERY)
            last = (await self.http.get(f"chats/{chat}/entries")).json()["entries"][-1]
            if last["answers"]:
                return last["text"]

    async def ask_on_im(self, prompt):
        await self.rig.say(prompt)
        while True:
            await trio.sleep(LOOK_EVERY)
            arrived = await self.rig.arrived()
            if arrived[FLOOD:] or any(each.file or each.text.endswith("end") for each in arrived):
                return

    async def stop_on_im(self):
        """In another chat of the account that has the case, so they share its connection and rate limit."""
        known = len(await self.rig.arrived(FRIEND))
        await self.rig.say("/stop", by=FRIEND)
        while len(await self.rig.arrived(FRIEND)) == known:  # noqa: ASYNC110 (a rig announces nothing)
            await trio.sleep(0.002)

    async def keep_stopping_on_im(self, until):
        while self.rig and not until.is_set():
            self.im_stops.append(await time_stop(self.process, IM_PAUSE, self.stop_on_im))


async def answer(text, claw, *, chats=1):
    async def ask_on_web():
        check("the whole answer arrived", await claw.ask_on_web(prompt) == text, expected=True)

    prompt = f"stream {claw.write(text)}"
    async with trio.open_nursery() as nursery:
        for _ in range(chats):
            nursery.start_soon(partial(claw.ask_on_im, prompt) if claw.rig else ask_on_web)
            await trio.sleep(CHAT_PAUSE)


async def long_prompt(claw):
    await claw.ask_on_web(f"stream {claw.write('end')}\n{shaped('one code block', 3 * MEGABYTE)}")


async def long_line(claw):
    """It comes from a process of its own, as OpenCode's does, since no two turns share one of those."""
    profile = {"name": "editor", "type": "codex", "enabled": True, "command": claw.agent}
    claw.node.config_file.with_name("external_coding_tools.json").write_text(
        json.dumps({"profiles": [profile]})
    )
    if await claw.ask_on_web(f"use editor to edit {LONG_LINE}") != f"echo: edit {LONG_LINE}":
        await trio.sleep_forever()  # the turn was lost, so the case is not dealt with


async def strangers(claw):
    for number in range(STRANGERS):
        await claw.rig.say("hi", by=f"stranger{number}")
        await trio.sleep(STRANGER_PAUSE)
    await trio.sleep(3 * IM_PAUSE)


def cases():
    def shaped_answer(shape, size):
        return lambda claw: answer(shaped(shape, size), claw)

    wide = f"{WIDE_TABLE}\nend"
    yield Case("web: a short answer", "web", partial(answer, "The end"))
    for link in ("web", "telegram", "feishu", "classic"):
        yield Case(f"{link}: the wide table", link, partial(answer, wide))
        yield Case(f"{link}: two blank code blocks", link, partial(answer, f"{BLANK_CODE}end"))
        yield Case(f"{link}: 400 kB of prose", link, shaped_answer("prose", 400_000))
        for shape in ORDINARY | HOSTILE if link == "web" else SHAPES_FOR_IMS:
            yield Case(f"{link}: 1 MB of {shape}", link, shaped_answer(shape, MEGABYTE))
    yield Case(f"web: {MANY} wide tables", "web", partial(answer, wide, chats=MANY))
    yield Case("web: a prompt of 3 MB", "web", long_prompt, is_one_answer=False)
    yield Case("web: an agent's line of 19 MB", "web", long_line, is_one_answer=False)
    for link in ("feishu", "classic"):
        yield Case(f"{link}: {STRANGERS} strangers", link, strangers, is_one_answer=False)


@asynccontextmanager
async def open_claw(scratch, link, program):
    async with open_world(scratch) as world, nullcontext() if link == "web" else RIGS[link].open() as rig:
        if link == "classic":
            world.im = rig.mock
        config = {"webPort": 0, "webToken": TOKEN, "maxConcurrent": MANY + 2, "hide": []}
        config |= rig.config() if rig else {}
        env = {"CLAW_CODEX_BIN": (agent := str(standin.install(scratch)))}
        node = world.node(registered=False, config=config, env=env, executable=program)
        port = urlsplit(await node.start_web()).port
        async with open_api(port) as http:
            claw = RunningClaw(node, http, rig, agent)
            if rig:
                await rig.wait_online()
                await claw.stop_on_im()  # which opens its connections
            yield claw


async def run_case(case, scratch, program):
    async with open_claw(scratch, case.link, program) as claw, trio.open_nursery() as nursery:
        command = [sys.executable, "-m", "bench.stopper", str(claw.http.base_url.port), str(claw.process.pid)]
        run = partial(trio.run_process, command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        stopper = await nursery.start(run)
        await stopper.stdout.receive_some()
        nursery.start_soon((memory := MemoryWatch(claw.process, but=standin.NAME)).run)
        async with trio.open_nursery() as stopping:
            stopping.start_soon(claw.keep_stopping_on_im, has_ended := trio.Event())
            with trio.move_on_after(GIVE_UP) as deadline:
                await case.act(claw)
            has_ended.set()
        await stopper.stdin.aclose()
        web_stops = json.loads(b"".join([chunk async for chunk in stopper.stdout]))
        stops = [*map(Stop._make, web_stops), *claw.im_stops]
        outcome = Outcome(stops, memory.added_mib(), not deadline.cancelled_caught)
        nursery.cancel_scope.cancel()
    return outcome


def measure(rounds, names=(), program=CLAW):
    outcomes = {case: [] for case in cases() if not names or any(name in case.name for name in names)}
    with click.progressbar(list(outcomes), label="Hard cases", file=sys.stderr) as chosen:
        for case in chosen:
            for _ in range(rounds):
                with tempfile.TemporaryDirectory(prefix="claw-bench-", ignore_cleanup_errors=True) as scratch:
                    outcomes[case].append(trio.run(run_case, case, Path(scratch), program))
    return [summary(outcomes)]


def summary(outcomes):
    """`outcomes` has a list for each case."""
    stops = {case: [stop for run in runs for stop in run.stops] for case, runs in outcomes.items()}
    worst = {case: max(stop.elapsed for stop in stops[case]) for case in stops}
    added = {case: max(run.added for run in runs) for case, runs in outcomes.items()}
    slowest = max(worst, key=worst.get)
    text = f"/stop took {worst[slowest]:.0f} ms at worst ({slowest.name}); target at most {STOP_TARGET_MS} ms"
    verdicts = [Verdict(text, worst[slowest] <= STOP_TARGET_MS)]
    if largest := max((case for case in added if case.is_one_answer), key=added.get, default=None):
        text = f"{added[largest]:.0f} MiB added ({largest.name}); target at most {MEMORY_TARGET_MIB} MiB"
        verdicts.append(Verdict(text, added[largest] <= MEMORY_TARGET_MIB))
    if unfinished := [case.name for case, runs in outcomes.items() if not all(run.is_done for run in runs)]:
        verdicts.append(Verdict(f"not dealt with in {GIVE_UP} s: {', '.join(unfinished)}", False))
    rows = [
        f"{case.name:<40}{len(stops[case]):7}{worst[case]:10.0f}"
        f"{max(stop.processor for stop in stops[case]):13.0f}{added[case]:11.1f}"
        for case in outcomes
    ]
    return Result(
        "/stop in another chat during hard cases",
        [
            Series(
                "/stop to confirmed, in all cases", "ms", [s.elapsed for each in stops.values() for s in each]
            )
        ],
        verdicts,
        [f"{'':<40}{'stops':>7}{'worst ms':>10}{'most CPU ms':>13}{'added MiB':>11}", *rows],
    )


@click.command()
@click.argument("names", nargs=-1)
@click.option(
    "--claw",
    "program",
    type=click.Path(exists=True, resolve_path=True),
    default=CLAW,
    help="The program to measure.",
)
def main(names, program):
    """Run the hard cases whose names contain one of NAMES, or all of them."""
    if names and not any(name in case.name for case in cases() for name in names):
        raise click.UsageError(
            f"No case has such a name. They are: {'; '.join(case.name for case in cases())}."
        )
    baseline.isolate()
    click.echo(render(*measure(1, names, program)))


if __name__ == "__main__":
    main()

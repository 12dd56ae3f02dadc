"""What checkpoints add to a turn: the same turns through a claw that takes them, and one that does not."""

import os
import shlex
import time

import trio

from bench import baseline, repository
from bench.bridged import start_baseline, start_claw
from bench.figures import Result, Series, Verdict, added_at_most, differences, times_faster
from bench.in_process import check
from bench.latency import BASELINE, PAUSE, ROUNDS_PER_THREAD, SHORTEST_ROUND, by_side, in_order, play_round
from claw.config.paths import Paths, folder_id
from claw.texts import Say
from claw.workspace import history

FILES = 5_000
TARGETS = {1: 100, 10: 1_000}  # the most milliseconds added, by the number of copies of those files
LEAST_SPEEDUP = 1.5
EDITED = 3  # files
UNDOS = 10
FIRST_TIMEOUT = 150  # seconds; claw gives up on a checkpoint before this
POLL = 0.02  # seconds between looks at the store, whose own times are what counts
ON, OFF = "claw", 'claw with "undo": false'


class NoCheckpoint(Exception):
    """A turn ran without one, so its time would flatter claw."""


class Checkpointed:
    """A claw that takes checkpoints. Its turns end only when its store shows that it took both."""

    def __init__(self, bridge):
        self.bridge = bridge
        self.store = _store_of(bridge)
        self.saved_after = []  # milliseconds from each prompt until its second checkpoint was saved

    async def turn(self, prompt, **options):
        timing = await self.bridge.turn(prompt, **options)
        began = time.time() - (time.monotonic() - timing.began)
        with trio.fail_after(FIRST_TIMEOUT):
            while (found := history.load(self.store)) and not all(turn.after for turn in found.turns):  # noqa: ASYNC110
                await trio.sleep(POLL)
        has_failed = not found or any(chat.knows_of_no_checkpoints for chat in found.chats)
        if has_failed or (saved := (self.store / history.NAME).stat().st_mtime) < began:
            raise NoCheckpoint(f"a turn had no checkpoint, and claw said {timing.answer!r}")
        self.saved_after.append((saved - began) * 1000)
        return timing

    async def edit(self, files):
        """Returns the milliseconds until the answer, and until the summary line."""
        timing = await self.turn(_appending_to(files), replies=2)
        summary = Say.FILES_CHANGED.text("en", count=len(files), added=len(files), removed=0)
        check("the summary line", timing.last_reply.partition(" · ")[0], summary)
        return timing.whole, timing.until_last

    async def undo(self, files):
        """Of the last `edit` that is not undone yet. Returns its milliseconds."""
        paths = [self.bridge.node.workspace / name for name in files]
        before = _count_lines(paths)
        await trio.sleep(SHORTEST_ROUND)
        timing = await self.bridge.turn("/undo")
        check("lines that /undo took out", before - _count_lines(paths), len(files))
        return timing.whole

    def size_in_mib(self):
        """On disk."""
        return sum(path.lstat().st_blocks for path in self.store.rglob("*")) * 512 / 2**20


async def in_repository(copies, world, rounds, files=FILES):
    """Each claw has a repository of its own, so that neither sees the other's edits."""
    names = repository.sources(files)
    on, off = Checkpointed(await start_claw(world)), await start_claw(world, undo=False)
    size = await _fill([on.bridge.node.workspace, off.node.workspace], names, copies)
    sides = {ON: on, OFF: off}
    title = f"Checkpoints in a repository of {files * copies:,} files"
    try:
        first = [(await side.turn("hi", new_chat=True, timeout=FIRST_TIMEOUT)).whole for side in (on, off)]
    except NoCheckpoint as why:  # it gives up on a folder that it cannot save in time
        return Result(title, [], [Verdict(str(why), False)])
    first_size = on.size_in_mib()
    await _settle()
    edited = [repository.path_of(names[part * files // EDITED], part % copies) for part in range(EDITED)]
    quiet, editing = [], []
    for number in range(rounds):
        if number % ROUNDS_PER_THREAD == 0:
            await play_round(world, sides, number, new_chat=True)
        quiet.append({**await play_round(world, sides, number), "end": on.saved_after[-1]})
        editing.append(await _editing_round(sides, number, edited))
    last_size = on.size_in_mib()
    undos = []
    for _ in range(min(rounds, UNDOS)):
        await trio.sleep(SHORTEST_ROUND)
        await on.edit(edited)
        undos.append(await on.undo(edited))
    check("checkpoints with undo off", _store_of(off).exists(), expected=False)
    quiet, editing = by_side(quiet), by_side(editing)
    return Result(
        title,
        [
            *_series(f"{EDITED} files edited", editing, "summary"),
            *_series("no change", quiet, "2nd checkpoint"),
            Series("/undo", "ms", undos),
        ],
        [added_at_most(editing["end"], editing[OFF], TARGETS[copies], "added up to the summary line")],
        [
            f"The source is {size / 2**20:,.0f} MiB: {copies} x {files:,} files of the installed packages.",
            f"The very first checkpoint added {(first[0] - first[1]) / 1000:.1f} s to its turn.",
            f"The store took {first_size:,.1f} MiB then, and {last_size:,.1f} MiB after the last round.",
        ],
    )


async def in_empty_folder(world, rounds):
    """A follow-up turn with claw's default settings."""
    sides = {ON: (on := Checkpointed(await start_claw(world))), OFF: await start_claw(world, undo=False)}
    if not baseline.obstacle():
        sides[BASELINE] = await start_baseline(world)
    played = []
    for number in range(rounds):
        if number % ROUNDS_PER_THREAD == 0:
            await play_round(world, sides, number, new_chat=True)
        played.append(await play_round(world, sides, number))
    await on.edit(proof := [f"new{number}" for number in range(EDITED)])
    await on.undo(proof)
    times = by_side(played)
    return Result(
        "Follow-up turn with the default sandbox and checkpoints",
        [
            *(Series(name, "ms", times[name]) for name in sides),
            Series("what checkpoints add, round by round", "ms", differences(times[ON], times[OFF])),
        ],
        [times_faster(times[ON], times[BASELINE], LEAST_SPEEDUP)] if BASELINE in times else [],
        ["Each turn had both checkpoints, and a last one that made files was undone."],
    )


async def _fill(folders, names, copies):
    """Returns the bytes of source in each."""
    sizes = [await trio.to_thread.run_sync(repository.build, folder, names, copies) for folder in folders]
    await _settle()
    return sizes[0]


async def _settle():
    """Or the disk would still be taking in thousands of files during the turns."""
    await trio.to_thread.run_sync(os.sync)


async def _editing_round(sides, number, files):
    times = {}
    for name in in_order(sides, number):
        await trio.sleep(SHORTEST_ROUND + PAUSE)
        if name == ON:
            times[ON], times["end"] = await sides[ON].edit(files)
        else:
            paths = [sides[OFF].node.workspace / file for file in files]
            before = _count_lines(paths)
            times[OFF] = (await sides[OFF].turn(_appending_to(files))).whole
            check("lines that the turn added", _count_lines(paths) - before, len(files))
    return times


def _store_of(bridge):
    return Paths(bridge.node.config_file).checkpoints / folder_id(bridge.node.workspace.resolve())


def _appending_to(files):
    return f"[[shell:echo '# edited' | tee -a {shlex.join(map(str, files))}]]"


def _count_lines(paths):
    return sum(path.read_bytes().count(b"\n") for path in paths if path.exists())


def _series(turn, times, end):
    yield Series(f"{turn}: without checkpoints", "ms", times[OFF])
    yield Series(f"{turn}: added to the answer", "ms", differences(times[ON], times[OFF]))
    yield Series(f"{turn}: added up to the {end}", "ms", differences(times["end"], times[OFF]))

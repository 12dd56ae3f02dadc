import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from claw.chat.race.rules import (
    Applied,
    Attempt,
    Checked,
    CheckRun,
    Clear,
    Discarded,
    Entrant,
    NotApplied,
    Picked,
    Prepared,
    Race,
    Result,
    Reviewed,
    Started,
    Stopped,
    Task,
    Worked,
    read_race,
    step,
)

RESULT = Result(1, 1, 0)
ATTEMPTS = [Attempt(result=RESULT)] * 3 + [
    Attempt(),
    Attempt(failure="x"),
    Attempt(result=RESULT, failure="x"),
]
# Mostly a task ends, or few races would get as far as a pick.
MOVES = ["end a task"] * 12 + ["pick"] * 4 + ["repeat", "discard", "stop"]


def new_race(count=2, width=2, check="true"):
    return Race(id="a" * 8, task="", project="", check=check, width=width, entrants=(Entrant("x"),) * count)


class Outside:
    """What the rules' effects do to the world, and what must hold there at all times."""

    def __init__(self, race):
        self.race, self.running, self.started, self.reports = race, [], [], []
        self.worktrees, self.in_users_folder = set(), set()
        self.is_cleared = False
        self.feed(Started())

    def feed(self, event):
        self.race, effects = step(self.race, event)
        for effect in effects:
            assert not self.is_cleared
            if effect == Clear():
                assert not self.running
                self.worktrees, self.is_cleared = set(), True
            else:
                self.start(effect)

    def start(self, task):
        assert task.kind == "apply" or task not in self.started
        if task.kind == "prepare":
            self.worktrees.add(task.number)
        assert task.kind == "review" or task.number in self.worktrees
        assert task.kind not in ("review", "apply") or not self.running
        self.running.append(task)
        self.started.append(task)
        kinds = [each.kind for each in self.running]
        assert kinds.count("work") <= self.race.width and kinds.count("check") <= 1

    def end(self, task, choose):
        self.running.remove(task)
        if task.kind == "apply":
            if (outcome := choose([Applied(), NotApplied(), NotApplied(), "killed"])) != NotApplied():
                self.in_users_folder.add(task.number)
            if outcome == "killed":
                self.race = read_race(msgspec.json.encode(self.race))
            else:
                self.feed(outcome)
            return
        outcomes = {
            "prepare": [Prepared(task.number)] * 3 + [Prepared(task.number, "no room")],
            "work": [Worked(task.number, each) for each in ATTEMPTS],
            "check": [Checked(task.number, CheckRun(each)) for each in ("passed", "failed", "not_run")],
            "review": [Reviewed(None)],
        }
        self.reports.append(choose(outcomes[task.kind]))
        self.feed(self.reports[-1])

    @property
    def is_picking(self):
        """A chat runs one command at a time, and a stop waits for a pick."""
        return any(each.kind == "apply" for each in self.running)


@settings(max_examples=1000)
@given(st.integers(2, 6), st.integers(1, 6), st.booleans(), st.randoms(use_true_random=True))
def test_in_any_order_at_most_one_result_is_applied_and_no_worktree_leaks(count, width, has_check, random):
    world = Outside(new_race(count, width, "true" * has_check))
    for move in random.choices(MOVES, k=random.randrange(80)):
        if move == "end a task" and world.running:
            world.end(random.choice(world.running), random.choice)
        elif move == "repeat" and world.reports:
            before = world.race
            world.feed(random.choice(world.reports))
            assert world.race == before
        elif move == "pick" and not world.is_picking:
            world.feed(Picked(random.randrange(8)))
        elif move == "discard" and not world.is_picking and random.random() < 0.3:
            world.feed(Discarded())
        elif move == "stop" and not world.is_picking and random.random() < 0.3:
            cancelled, world.running = world.running, []
            world.feed(Stopped())
            for task in cancelled:  # a report may already have been on its way
                world.running.append(task)
                world.end(task, random.choice)
        assert len(world.in_users_folder) <= 1
        assert world.in_users_folder <= set(world.race.with_results)
        assert world.running or world.race.phase in ("finished", "over")  # it never hangs
    while world.running:
        world.end(world.running[0], random.choice)
    world.feed(Discarded())
    assert world.is_cleared and not world.worktrees and len(world.in_users_folder) <= 1


def test_a_failed_entrant_does_not_end_the_race_and_a_stop_keeps_finished_results():
    world = Outside(new_race())
    for event in (
        Prepared(1),
        Prepared(2),
        Worked(1, Attempt(failure="x")),
        Worked(2, Attempt(result=RESULT)),
    ):
        world.running.pop(0)
        world.feed(event)
    assert world.running == [Task("check", 2)]
    for event in (Checked(2, CheckRun("passed")), Reviewed(None)):
        world.running.pop()
        world.feed(event)
    world.feed(Stopped())
    assert [world.race.may_pick(number) for number in (1, 2)] == [False, True]


def test_a_record_of_another_version_is_not_read():
    saved = msgspec.json.encode(new_race())
    assert read_race(saved) == new_race()
    assert read_race(saved.replace(b'"version":1', b'"version":2')) is None

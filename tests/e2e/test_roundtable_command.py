"""`claw roundtable`, installed, with the real Codex."""

import re
import signal
from pathlib import Path

import pytest

from claw import texts
from claw.texts.roundtable import TerminalTexts
from tests.e2e.harness import CLAW, eventually
from tests.fakes.model import Fail, Say, shell
from tests.phrases import says

SPEECH = "\x1b[2J\x1b]0;title\x07Keep the cache."


def discuss(request):
    """The seats are noisy, and the host is the model's default one."""
    return Say(SPEECH) if request.prompt.startswith("You are a participant") else None


@pytest.fixture
def machine(world):
    """A machine with no account, no config file and no running claw."""
    world.script = discuss
    return world.node(registered=False)


async def in_shell(node, line):
    """For redirections. `$0` is claw."""
    node.executable = "/bin/sh"
    return await node.cli("-c", line, str(CLAW))


async def test_the_minutes_go_to_stdout_and_all_else_to_stderr(world, machine):
    run = await in_shell(machine, '"$0" roundtable Keep the cache? >../minutes.md')
    minutes = (machine.workspace.parent / "minutes.md").read_text()
    assert run.status == 0
    assert "Start small, then measure." in minutes
    assert not says(minutes, TerminalTexts.PARTICIPANTS) and says(run.output, TerminalTexts.PARTICIPANTS)
    assert says(run.output, TerminalTexts.ROUND, round=2, rounds=2)
    assert run.output.count("\n  Keep the cache.\n") == 6
    assert "Start small, then measure." not in run.output
    assert "\x1b" not in run.output + minutes
    assert not machine.config_file.parent.exists()


async def test_seats_read_a_project_beside_a_running_claw_and_cannot_write(world, tmp_path):
    (shop := tmp_path / "shop").mkdir()
    (shop / "notes").write_text("marker4shop")
    projects = {"shop": {"folder": str(shop), "model": "shop-model"}}
    node = world.node(config={"model": "usual", "projects": projects})
    await node.start()

    def look_first(request):
        if len(world.model.requests) == 1:
            return shell(request, "cat notes; touch scribble")
        return discuss(request)

    world.script = look_first
    seats = "Codex=架构师，codex:usual=测试"
    run = await node.cli(
        "roundtable", "要不要保留缓存？", "--agents", seats, "--rounds=1", "--project=Shop", "-o", "~/纪要.md"
    )
    assert run.status == 0
    assert says(run.output, TerminalTexts.ROUND, "zh", round=1, rounds=1)
    assert "架构师" in run.output
    assert "Keep the cache." not in (await node.cli("logs")).output
    assert (node.home / "纪要.md").read_text().startswith("#")
    assert "marker4shop" in world.model.requests[1].tool_output
    assert [request.body["model"] for request in world.model.requests[1:4]] == [
        "shop-model",
        "usual",
        "shop-model",
    ]
    assert [path.name for path in shop.iterdir()] == ["notes"]
    world.script = None
    assert await node.chat().ask("hi") == "echo: hi"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("cache -o old.md", "exists already"),
        ("cache -o .", "exists already"),
        ("cache -o missing/new.md", "No such file"),
        ("cache 1<old.md", "Cannot write to standard output"),
        ("cache --agents codex,claud", 'no agent "claud"'),
        ("cache --project shop", "Choose from: default"),
        ("cache --rounds 11", "--rounds"),
        ("' '", "what the roundtable should discuss"),
        (r"$(printf '\273\272')", "UTF-8"),
    ],
)
async def test_a_mistake_is_refused_before_any_agent_runs(world, machine, arguments, cause):
    (old := machine.workspace / "old.md").write_text("mine")
    run = await in_shell(machine, f'"$0" roundtable {arguments}')
    assert (run.status, world.prompts) == (2, [])
    assert cause in run.output
    assert list(machine.workspace.iterdir()) == [old]
    assert old.read_text() == "mine"


async def test_minutes_whose_place_is_taken_meanwhile_are_kept_elsewhere(world, machine, tmp_path):
    taken = machine.workspace / "taken.md"
    world.script = lambda request: taken.write_text("mine") and discuss(request)
    machine.env["TMPDIR"] = str(tmp_path)
    run = await machine.cli("roundtable", "cache", "--rounds=1", "--agents=codex*2", "-o", "taken.md")
    assert (run.status, taken.read_text()) == (1, "mine")
    assert Path(re.search(r"are in (\S+) instead", run.output)[1]).read_text().startswith("#")


async def test_minutes_outlive_a_reader_that_has_left(machine, tmp_path):
    machine.env["TMPDIR"] = str(tmp_path)
    run = await in_shell(machine, '"$0" roundtable cache --rounds 1 --agents "codex*2" | true')
    (rescued,) = tmp_path.glob("claw-minutes-*")
    assert str(rescued) in run.output
    assert "Start small, then measure." in rescued.read_text()


@pytest.mark.parametrize("progress", ["2>&-", "2>/dev/full"])
async def test_it_goes_on_unseen_and_keeps_escapes_from_the_minutes(machine, progress):
    run = await in_shell(machine, f'"$0" roundtable "\x1b[31mcache" --rounds 1 --agents "codex*2" {progress}')
    assert run.status == 0
    assert run.output.startswith("# cache\n")


async def test_if_nobody_can_speak_it_says_why_in_the_language_that_is_set(world, machine):
    world.script = lambda request: Fail(400)
    machine.configure(lang="zh")
    run = await machine.cli("roundtable", "Keep the cache?", "--agents=codex*2", "-o", "minutes.md")
    assert run.status == 1
    assert says(run.output, texts.Say.MODEL_ERROR, "zh")
    assert says(run.output, TerminalTexts.ALL_FAILED, "zh")
    assert not list(machine.workspace.iterdir())


@pytest.mark.parametrize("signum", [signal.SIGINT, signal.SIGTERM])
async def test_a_signal_leaves_no_process_even_if_it_is_repeated(world, machine, signum):
    world.script = lambda request: shell(request, "sleep 600")
    run = await machine.spawn("roundtable", "cache", "-o", "minutes.md")
    await world.model_call("cache")
    await eventually(lambda: run.running("sleep", "600"), "the command")
    run.signal(signum)
    run.signal(signum)
    assert await run.wait() == 128 + signum
    assert not run.descendants()
    assert run.output.endswith(f"{TerminalTexts.STOPPED.english}\n")
    assert not list(machine.workspace.iterdir())

"""Messages that steer a running turn, and late messages that follow one, on the real programs."""

import json
import threading

import pytest
import trio

from claw.core.turns import Remark, TextDelta, ToolActivity, TurnStarted
from tests.agents.codex.rig import until
from tests.agents.rig import Rig
from tests.fakes.model import ModelMock, Say

pytestmark = pytest.mark.agent_binary

WAIT = "until test -e go; do sleep 0.02; done"


@pytest.fixture
def make(tmp_path):
    with ModelMock() as model:
        yield lambda kind: Rig(kind, tmp_path, model, allow=("shell",))
        assert not model.errors


def times_heard(rig, text):
    return json.dumps(rig.model.requests[-1].body).count(text)


@pytest.mark.parametrize("kind", ["builtin", "claude"])
async def test_a_steering_message_is_heard_once_and_answered_in_its_turn(make, kind):
    rig, taken = make(kind), []

    async def steer_at(event, text):
        await until(lambda: rig.seen(event))
        taken.append(await rig.seen(TurnStarted)[0].steer(text))
        (rig.folder / "go").touch()

    async def steered(prompt, thread, event, text):
        rig.events.clear()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(steer_at, event, text)
            return await rig.ask(prompt, thread)

    async with rig.serving():
        await steered(f"[[shell:{WAIT}]]", None, ToolActivity, "tangerine")
        assert times_heard(rig, "tangerine") == 1
        assert await steered("[[stream:10:0.1]]", rig.thread, TextDelta, "quince [[say:noted]]") == "noted"
        if kind == "claude":  # it finishes its sentence, where Codex breaks off
            assert [remark.text.split()[-1] for remark in rig.seen(Remark)] == ["t9"]
        assert await steered("[[stream:10:0.1]]", rig.thread, TurnStarted, "medlar [[say:early]]") == "early"
        stale = rig.seen(TurnStarted)[0].steer
        assert not await stale("damson")
        assert await rig.ask("[[say:next]]", rig.thread) == "next"
    assert taken == [True] * 3
    assert [times_heard(rig, text) for text in ("quince", "medlar", "damson")] == [1, 1, 0]


@pytest.mark.parametrize("overlapping", [False, True])
async def test_a_turn_that_claude_starts_by_itself_is_a_late_message(make, overlapping):
    rig, late_messages, woke = make("claude"), [], threading.Event()

    def script(request):
        if woke.is_set() or not (rig.folder / "go").exists():
            return None
        woke.set()
        return Say(["it ", "has ", "finished"], delay=0.2)

    rig.model.script = script
    prompt = f"[[tool:Bash {json.dumps({'command': WAIT, 'run_in_background': True})}]]"
    async with rig.serving():
        await rig.ask(prompt, on_afterword=late_messages.append)
        (rig.folder / "go").touch()
        await until(woke.is_set if overlapping else lambda: late_messages)
        assert await rig.ask("[[say:next]]", rig.thread, on_afterword=late_messages.append) == "next"
    assert late_messages == ["it has finished"]

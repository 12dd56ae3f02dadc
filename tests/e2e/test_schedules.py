"""Each real agent proposes a schedule from plain words, a person confirms it, and it runs."""

import re
import signal

import pytest

from claw.texts import Say
from tests.e2e.test_workflow_agents import chat_with
from tests.fakes import model
from tests.phrases import says

TASK = "总结昨天的提交"


def script(request):
    """Plays a model that finds the tool under its agent's name for it, and first gets the time wrong."""
    if "九点" not in request.prompt and "三秒后" not in request.prompt:
        return None
    [tool] = [name for name in request.tools if name.endswith("propose_schedule")]
    last_result = request.tool_output or ""
    if "Proposed" in last_result:
        return model.Say("请确认。")
    if "三秒后" in request.prompt:
        return model.Call(tool, {"task": TASK, "delay": "3s"}, "")
    return model.Call(
        tool, {"task": TASK, "cron": "0 9 * * *" if "seconds" in last_result else "0 0 9 * * *"}, ""
    )


async def until_said(chat, words):
    said = await chat.reply()
    while words not in said:
        said += "\n" + await chat.reply()
    return said


@pytest.mark.timeout(300)
@pytest.mark.parametrize("kind", ["codex", "claude", "acp"])
async def test_from_a_chinese_sentence_to_a_run(world, tmp_path, kind):
    node, world.script = world.node(config={"timeZone": "Pacific/Auckland"}), script
    chat = await chat_with(kind, node, tmp_path)
    await chat.say(f"/schedule 三秒后{TASK}" if kind != "codex" else f"每天早上九点{TASK}")
    asked = await until_said(chat, "请确认。")
    assert says(asked, Say.ASK_SCHEDULE, "zh") and TASK in asked and "Pacific/Auckland" in asked
    assert not says(asked, Say.NOTHING_SCHEDULED, "zh")
    confirm = re.search(r"/schedule confirm \w+", asked)[0]
    if kind == "codex":
        assert asked.count(" 09:00") == 3
        await node.stop(signal.SIGKILL)
        await node.start()
        await chat.say(confirm)
        await chat.say(confirm.replace("confirm", "run"))
    else:
        await chat.say(confirm)
    await until_said(chat, f"echo: {TASK}")
    run = await world.model_call("This is one run of a scheduled task")
    assert "三秒后" not in str(run.body) and "九点" not in str(run.body)  # a thread of its own


async def test_a_typed_schedule_runs_and_only_that_loads_the_cron_library(world):
    node = world.node(env={"PYTHONPROFILEIMPORTTIME": "1", "TZ": "Asia/Kolkata"})
    await node.start()
    chat = node.chat()
    assert await chat.ask("hi") == "echo: hi"
    assert "cronsim" not in node.service.output and "tzlocal" not in node.service.output
    assert "Asia/Kolkata" in await chat.ask("/schedule in 1s check the build")
    assert "echo: check the build" in await chat.reply()
    await node.until(lambda: "cronsim" in node.service.output, "Python to name the import")

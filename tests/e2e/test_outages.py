"""Crashes and lost connections: a message runs at most once, and neither it nor its answer is lost."""

import signal
import threading

from claw.texts import Say
from tests.e2e.harness import TIMEOUT, eventually
from tests.interruptions import interruptions
from tests.phrases import says


async def test_a_turn_cut_by_a_crash_is_reported_once_and_never_run_again(world, node):
    chat = node.chat()
    message = await chat.say("deploy [[hang]]")
    await world.model_call("deploy")
    await node.stop(signal.SIGKILL)
    await eventually(lambda: not node.service.descendants(), "the orphaned Codex to exit")

    await node.start()
    await chat.redeliver(message)
    notice = await chat.reply()
    assert says(notice, Say.RESTARTED)
    assert [each.had_started for each in interruptions(notice)] == [True]
    assert message["msgId"] in chat.received[-1].body["refData"].values()
    assert await chat.ask("next") == "echo: next"

    assert await node.stop() == 0
    await node.start()
    await chat.redeliver(message)
    assert await chat.ask("last") == "echo: last"
    assert world.prompts == ["deploy [[hang]]", "next", "last"]


async def test_the_first_backlog_is_skipped_but_later_downtime_loses_nothing(world):
    node = world.node()
    chat = node.chat()
    await chat.say("meant for the previous program")
    await node.start()
    assert await chat.ask("hello") == "echo: hello"

    assert await node.stop() == 0
    await chat.say("sent while down")
    await node.start()
    assert await chat.reply() == "echo: sent while down"
    assert world.prompts == ["hello", "sent while down"]


async def test_an_answer_arrives_though_the_connection_is_cut_as_it_is_ready(world, node):
    chat, cut = node.chat(), threading.Event()

    def answer_once_cut(request):
        cut.wait(TIMEOUT)

    world.script = answer_once_cut
    await chat.say("question")
    await world.model_call("question")
    await world.im.cut(node.id)
    cut.set()
    assert await chat.reply() == "echo: question"

    # The other side of that moment: the answer has left, and its confirmation never comes.
    world.im.fail_next_send(None)
    assert await chat.ask("another") == "echo: another"
    await world.im.cut(node.id)
    assert await chat.reply() == "echo: another"

    assert await chat.ask("last") == "echo: last"
    assert world.prompts == ["question", "another", "last"]


async def test_a_node_kicked_by_another_device_says_why_and_does_not_fight_back(world, node):
    await world.im.kick(node.id)
    await world.until(lambda: "another" in node.service.output.lower(), "the reason")
    await world.until(lambda: "link stopped" in node.service.output, "the link to give up for good")
    assert await node.stop() == 0
    assert "reconnecting" not in node.service.output
    assert "Traceback" not in node.service.output
    assert [request["method"] for request in world.im.requests].count("WS") == 1


async def test_a_start_deletes_the_copy_that_a_crash_left_and_sends_the_one_that_is_owed(world, node):
    (node.workspace / "owed.txt").write_text("figures")
    world.im.store_faults["qiniu"] = 503
    await node.chat().say("/get owed.txt")
    await world.until(lambda: any("/upload/" in each["path"] for each in world.im.requests), "an upload")
    await node.stop(signal.SIGKILL)
    [owed] = node.files("owed.txt")
    (stray := owed.parent.with_name("stray")).mkdir()
    (stray / "private.txt").write_text("staged, and never promised")

    world.im.store_faults.clear()
    await node.start()
    assert not stray.exists()
    await node.until(lambda: b"figures" in world.im.files.values(), "the owed file")

"""Approvals and steering, with the real Codex."""

import re
import signal
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.browser.tab import Tab
from tests.fakes.model import shell

COMMAND = "echo '<img src=x> **bold** ```' >> approved.txt"
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def asking(rig):
    """A claw with approvals on, whose model wants to leave the sandbox."""
    node = rig.world.node(registered=False, config={"approvals": "ask"})
    rig.run(node.start_web)
    rig.world.script = lambda request: (
        shell(request, COMMAND, escalate=True) if request.tool_output is None else None
    )
    yield node
    rig.run(node.stop)


def test_an_approval_shows_in_every_tab_and_a_key_press_runs_it_once(asking, visit):
    tab, written = visit(asking.service.link).wait_until_online(), asking.workspace / "approved.txt"
    tab.send("write it down")
    expect(tab.questions.locator("pre").first).to_contain_text(
        re.compile(r"<img src=x> \*\*bold.*```.*approved.txt")
    )
    expect(tab.questions.locator("img")).to_have_count(0)
    expect(tab.statuses).to_have_text("Waiting for your answer")
    expect(tab.field).to_be_focused()

    other = Tab(tab.page.context.new_page())
    other.page.goto(tab.page.url)
    expect(other.choices).to_have_count(3)
    assert not written.exists()

    tab.tab_to(tab.choices.first, "Shift+Tab")
    tab.page.keyboard.press("Enter")
    tab.page.keyboard.press("Enter")
    for each in (tab, other):
        each.wait_until_answered(0)
        expect(each.choices).to_have_text(["Diff", "Undo"])
        expect(each.outcomes).to_contain_text("Allowed")
        expect(each.prompts).to_have_text(["write it down"])
        expect(each.turns).to_have_count(2)  # with the summary
    expect(tab.questions.first).to_be_focused()
    assert written.read_text() == "<img src=x> **bold** ```\n"


def test_a_phone_denies_and_a_crash_closes_the_next_question(rig, asking, visit):
    tab = visit(asking.service.link, **PHONE).wait_until_online()
    tab.send("first")
    expect(tab.choices.last).to_be_in_viewport(ratio=1)
    expect(tab.questions.locator("pre").first).to_be_in_viewport(ratio=1)
    assert tab.choices.last.bounding_box()["height"] >= 44
    assert tab.questions.locator("pre").first.evaluate("pre => pre.scrollWidth <= pre.clientWidth")
    tab.choices.last.tap()
    expect(tab.outcomes).to_contain_text("Denied")
    tab.wait_until_answered(0)

    tab.send("second")
    expect(tab.choices).to_have_count(3)
    asking.env["CLAW_WEB_PORT"] = str(urlsplit(asking.service.link).port)
    rig.run(asking.stop, signal.SIGKILL)
    expect(tab.choices.first).to_be_disabled()
    rig.run(asking.start_web)
    tab.page.reload()
    expect(tab.outcomes).to_have_count(2)
    expect(tab.choices).to_have_text(["Run now", "Discard"])
    assert not (asking.workspace / "approved.txt").exists()


def test_commands_in_mid_turn_are_hinted_and_answered_under_themselves(rig, tab):
    for command in "/steer", "/queue", "/queue add", "/queue cancel", "/cancel", "/retry", "/model":
        tab.field.fill(command[:4])
        expect(tab.hints).to_contain_text([command])
    release = rig.hold("so far")
    tab.send("a long task")
    expect(tab.answers).to_have_text("so far")
    tab.send("the next task")
    expect(tab.ask("/queue")).to_contain_text("the next task")
    tab.ask("/steer be brief")
    release.set()
    for index in 0, 1:
        tab.wait_until_answered(index)
    expect(tab.answers.nth(0)).to_contain_text("be brief")
    expect(tab.answers.nth(1)).to_have_text("echo: the next task")


def test_a_question_stays_in_its_turn_and_a_late_message_out_of_the_next(tab):
    entries = [
        {"role": "user", "id": "m1", "state": "answered"},
        {"role": "user", "id": "m2", "state": "open"},
        {"role": "bot", "answers": "m1"},
        {"role": "bot", "about": "m1"},
        {"role": "bot", "about": "m2"},
        {"role": "user", "id": "m3", "state": "stopped"},
        {"role": "bot", "about": "m3", "buttons": [{"command": "/deny"}]},
        {"role": "bot", "about": "m3"},
    ]
    turns = tab.page.evaluate(
        "async entries => (await import('/static/js/turns.js')).groupTurns(entries, [])",
        [{"seq": seq, "buttons": [], **entry} for seq, entry in enumerate(entries)],
    )
    shown = [
        ([remark["seq"] for remark in turn["remarks"]], turn.get("answer", {}).get("seq")) for turn in turns
    ]
    assert shown == [([], 2), ([4], None), ([], 3), ([6], None), ([], 7)]

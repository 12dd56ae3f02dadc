"""Changing a message that waits, and running one that a crash cut short, with the real Codex."""

import signal
from urllib.parse import urlsplit

from playwright.sync_api import expect

from claw.texts import Say
from tests.browser.test_live_turns import PHONE


def start_long_task(rig, tab, text="a long task"):
    release = rig.hold("so far")
    tab.send(text)
    expect(tab.answers.first).to_have_text("so far")
    return release


def press(turn, label):
    turn.get_by_role("button", name=label, exact=True).click()


def type_edit(turn, text):
    press(turn, "Edit")
    turn.get_by_label("New text of the message").fill(text)


def test_waiting_messages_are_edited_cancelled_and_added(rig, tab):
    release = start_long_task(rig, tab)
    for text in "delete branch main", "never mind this", "and be brief":
        tab.send(text)
    expect(tab.queue_buttons).to_have_text(["Add to running task", "Edit", "Cancel"] * 3)
    edited, cancelled, added = (tab.turns.nth(index) for index in (1, 2, 3))
    type_edit(edited, "delete branch main-old")
    press(edited, "Save")
    expect(edited.locator(".caption")).to_have_text("Edited")
    press(cancelled, "Cancel")
    expect(cancelled).to_have_attribute("data-state", "stopped")
    press(added, "Add to running task")
    expect(added).to_have_attribute("data-state", "answered")

    release.set()
    tab.wait_until_answered(1)
    tab.page.reload()
    expect(tab.prompts.locator(".message-text")).to_have_text(
        ["a long task", "delete branch main-old", "never mind this", "and be brief"]
    )
    expect(tab.answers.nth(0)).to_contain_text("and be brief")
    expect(tab.answers.nth(1)).to_have_text("echo: delete branch main-old")
    expect(tab.queue_buttons).to_have_count(0)
    assert not rig.calls_with("never mind this")


def test_only_words_can_be_added_to_the_running_task(rig, tab):
    release = start_long_task(rig, tab)
    tab.send("/new")
    tab.page.locator("#file-input").set_input_files({"name": "a.log", "mimeType": "", "buffer": b"a line"})
    tab.send("read this")
    expect(tab.queue_buttons).to_have_text(["Edit", "Cancel"] * 2)
    release.set()
    expect(tab.stop).to_be_hidden()


def test_an_edit_that_comes_too_late_is_shown_as_not_run(rig, tab):
    release = start_long_task(rig, tab)
    tab.send("the first wording")
    type_edit(tab.turns.nth(1), "the second wording")
    release.set()
    tab.wait_until_answered(1)
    press(tab.turns.nth(1), "Save")
    expect(tab.statuses.nth(2)).to_have_text("Not run")
    expect(tab.answers.nth(2)).to_have_text(Say.EDITED_TOO_LATE.english)
    expect(tab.prompts.locator(".message-text")).to_have_text(
        ["a long task", "the first wording", "the second wording"]
    )
    expect(tab.stop).to_be_hidden()
    assert not rig.calls_with("the second wording")


def test_after_a_crash_each_task_is_offered_and_runs_as_it_was_last_edited(rig, visit):
    node = rig.world.node(registered=False)
    rig.run(node.start_web)
    tab = visit(node.service.link, **PHONE).wait_until_online()
    release = start_long_task(rig, tab)
    tab.send("drop table users")
    type_edit(tab.turns.nth(1), "drop table users_old")
    press(tab.turns.nth(1), "Save")
    expect(tab.turns.nth(1).locator(".caption")).to_have_text("Edited")
    node.env["CLAW_WEB_PORT"] = str(urlsplit(node.service.link).port)
    for _ in range(2):
        rig.run(node.stop, signal.SIGKILL)
        release.set()
        rig.run(node.start_web)
        tab.page.reload()
        expect(tab.offers.locator(".quote")).to_have_text(["a long task", "drop table users_old"])
    expect(tab.waiting_chats).to_have_count(0)
    expect(tab.stop).to_be_hidden()

    press(tab.offers.first, "Discard")
    expect(tab.outcomes).to_have_text(["Discarded."])
    release = rig.hold("dropping", " done")
    press(tab.offers.last, "Run now")
    expect(tab.answers.last).to_have_text("dropping")
    expect(tab.prompts.last).to_contain_text("drop table users_old")
    expect(tab.stop).to_be_visible()
    release.set()
    expect(tab.answers.last).to_have_text("dropping done")
    expect(tab.stop).to_be_hidden()
    expect(tab.choices).to_have_count(0)
    assert len(rig.calls_with("drop table users_old")) == 1
    rig.run(node.stop)

"""Deleting a chat in the page, with the real Codex."""

from playwright.sync_api import expect

from claw.config.paths import Paths
from tests.browser.test_attachments import pick
from tests.e2e.harness import eventually


def test_a_chat_that_is_deleted_in_mid_turn_leaves_no_file_of_its_own(rig, visit, tmp_path):
    node = rig.world.node(registered=False)
    attachments, mine = Paths(node.config_file).attachments, node.workspace / "mine.txt"
    mine.write_text("the project's")
    (notes := tmp_path / "notes.txt").write_text("private")
    tab = visit(rig.run(node.start_web)).wait_until_online()
    tab.send("/get mine.txt")
    expect(tab.page.get_by_label("Download mine.txt")).to_be_visible()
    pick(tab, notes)
    expect(tab.page.locator(".chip[data-state=ready]")).to_have_count(1)
    released = rig.hold("Reading it")
    tab.send("What is in this?")
    expect(tab.turns.last).to_contain_text("Reading it")
    assert len(list(attachments.glob("in/*/notes.txt"))) == 1

    tab.open_chat.hover()
    tab.open_chat.get_by_label("Delete").click()
    tab.page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    rig.run(eventually, lambda: not list(attachments.glob("*/*")), "the chat's files to go")
    released.set()
    assert mine.read_text() == "the project's"
    assert rig.run(node.stop) == 0

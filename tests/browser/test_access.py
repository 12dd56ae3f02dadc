"""Changing a chat's access from a phone, with the real Codex."""

from playwright.sync_api import expect

from tests.browser.test_live_turns import PHONE


def test_a_phone_narrows_a_chat_and_widens_it_from_the_notice_of_a_blocked_write(
    node, visit, address, signed_in
):
    tab = visit(address, storage_state=signed_in, **PHONE).wait_until_online()
    tab.page.locator("#menu").tap()
    tab.new_chat()
    tab.send("/access")
    expect(tab.choices).to_have_text(["read", "edit"])
    for button in tab.choices.all():
        expect(button).to_be_in_viewport(ratio=1)
        assert button.bounding_box()["height"] >= 44
    tab.choices.first.tap()
    expect(tab.answers.last).to_contain_text("read (set in this chat)")

    task, written = "[[shell:touch from-a-phone.txt]]", node.workspace / "from-a-phone.txt"
    expect(tab.ask(task)).not_to_contain_text("not allowed to")
    expect(tab.offers.last).to_contain_text("from-a-phone.txt")
    assert not written.exists()
    tab.offers.last.get_by_role("button", name="Switch to edit").tap()
    expect(tab.answers.last).to_contain_text("edit (set in this chat)")
    tab.ask(task)
    assert written.exists()

"""Sending, streaming and stopping, with a mouse, a keyboard or an input method."""

from playwright.sync_api import expect


def test_an_answer_streams_as_markdown_and_its_code_can_be_copied(rig, tab):
    rest = "\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n```python\nif a < b:\n    pass\n```\n"
    release = rig.hold("So **far**", rest)
    tab.send("stream to me")
    expect(tab.answers.locator("strong")).to_have_text("far")
    expect(tab.stop).to_be_visible()

    release.set()
    tab.wait_until_answered(0)
    expect(tab.answers.locator("td")).to_have_text(["1", "2"])
    expect(tab.answers.locator("code .k")).to_have_text(["if", "pass"])
    expect(tab.usage).to_have_text("10 tokens in · 5 out")
    expect(tab.title).to_have_text("stream to me")
    expect(tab.stop).to_be_hidden()

    tab.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tab.answers.get_by_label("Copy code").click()
    expect(tab.page.get_by_text("Copied")).to_be_attached()
    assert tab.page.evaluate("navigator.clipboard.readText()") == "if a < b:\n    pass"


def test_a_message_queues_behind_a_turn_that_the_button_stops(rig, tab):
    tab.send("stop me [[hang]]")
    call = rig.run(rig.world.model_call, "stop me")
    tab.send("wait for me")
    expect(tab.statuses.nth(1)).to_contain_text("number 1 in line")

    tab.stop.click()
    expect(tab.turns.first).to_have_attribute("data-state", "stopped")
    assert call.abandoned.wait(20)
    expect(tab.stop).to_be_hidden()
    expect(tab.ask("carry on")).to_have_text("echo: carry on")


def test_enter_while_composing_does_not_send(rig, tab):
    keyboard = tab.page.context.new_cdp_session(tab.page)
    keyboard.send("Input.imeSetComposition", {"text": "nihao", "selectionStart": 5, "selectionEnd": 5})
    keyboard.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "code": "Enter"})
    keyboard.send("Input.insertText", {"text": "你好"})
    expect(tab.field).to_have_value("你好")

    tab.page.keyboard.press("Enter")
    expect(tab.answers).to_have_text(["echo: 你好"])
    assert not rig.calls_with("nihao")


def test_the_keyboard_alone_is_enough(tab):
    page, keys = tab.page, tab.page.keyboard
    keys.type("[[shell:echo $((6*7))]]")
    keys.press("Shift+Enter")
    keys.type("go\n")
    tab.wait_until_answered(0)
    assert tab.prompts.text_content() == "[[shell:echo $((6*7))]]\ngo"

    tab.tab_to(tab.steps.locator("summary"), "Shift+Tab")
    expect(tab.steps.locator("pre")).to_be_hidden()
    keys.press("Enter")
    expect(tab.steps.locator("pre")).to_be_visible()
    expect(tab.steps.locator("pre")).to_have_text("42")

    tab.tab_to(tab.field)
    keys.type("/hel")
    expect(tab.hints).to_contain_text(["/help"])
    keys.type("\n\n")
    expect(tab.answers.nth(1)).to_contain_text("/stop")

    tab.tab_to(tab.open_chat.get_by_label("Rename"), "Shift+Tab")
    keys.type("\nBy keyboard\n")
    expect(tab.title).to_have_text("By keyboard")

    tab.tab_to(tab.open_chat.get_by_label("Delete"))
    keys.press("Enter")
    tab.tab_to(page.get_by_role("dialog").get_by_role("button", name="Delete"))
    keys.press("Enter")
    expect(tab.chats.filter(has_text="By keyboard")).to_have_count(0)
    expect(tab.field).to_be_focused()


def test_a_link_to_a_file_shows_as_its_name_while_it_streams_and_after(rig, tab):
    release = rig.hold("See [a.py](/home/me/a.py:1) and [b.py](/home/me", "/b.py#L2-L3).")
    tab.send("where is it?")
    expect(tab.answers).to_have_text("See a.py:1 and b.py")
    release.set()
    tab.wait_until_answered(0)
    expect(tab.answers.locator("code")).to_have_text(["a.py:1", "b.py:2-3"])

import pytest
from playwright.sync_api import expect

from claw.agents.acp.known import KNOWN_AGENTS

PHONE = {"width": 375, "height": 740}


@pytest.fixture(scope="module")
def own_node(rig):
    """Its own claw, since these tests change what an account does."""
    node = rig.world.node(registered=False)
    rig.run(node.start_web)
    yield node
    rig.run(node.stop)


def test_a_profile_is_added_checked_enabled_picked_and_bound(visit, own_node):
    tab = visit(own_node.service.link).wait_until_online()
    page, find = tab.page, tab.page.locator
    card, account = find("[data-profile=parrot]"), find("[data-account=web]")
    find("#open-settings").click()
    find("#add-profile").click()
    find("#field-name").fill("parrot")
    find("#editor").get_by_role("button", name="Save").click()
    expect(find("#field-command")).to_have_attribute("aria-invalid", "true")
    find("#field-command").fill("echo")
    find("#field-args").fill("parrot says\n{task}")
    find("#editor").get_by_label("Run it in claw’s sandbox").check()
    find("#more summary").click()
    find("#field-encoding").fill("chinese, please")
    find("#editor").get_by_role("button", name="Save").click()
    expect(find("#field-encoding")).to_have_attribute("aria-invalid", "true")
    find("#field-encoding").fill("utf-8")
    find("#editor-check").click()
    expect(find("#editor-notice")).to_contain_text("The command was found.")
    find("#editor").get_by_role("button", name="Save").click()

    card.get_by_role("switch").click()
    expect(find("#confirm-help")).to_contain_text("outside Codex’s sandbox")
    find("#confirm").get_by_role("button", name="Cancel").click()
    expect(card.get_by_role("switch")).not_to_be_checked()
    card.get_by_role("switch").click()
    find("#confirm-yes").click()
    expect(card.get_by_role("switch")).to_be_checked()
    card.get_by_role("button", name="Check").click()
    expect(card).to_contain_text("Version:")
    card.get_by_role("button", name="Edit").click()
    expect(find("#editor [name=sandbox]")).to_be_checked()
    find("#editor [name=sandbox]").uncheck()
    find("#editor").get_by_role("button", name="Save").click()
    expect(find("#editor")).to_be_hidden()

    account.locator("[name=routingMode]").select_option("direct")
    expect(account).to_contain_text("Not saved yet")
    account.locator("[name=externalCodingProfile]").select_option("parrot")
    expect(account).to_contain_text("Saved, and in force")
    card.get_by_role("switch").click()
    expect(card).to_contain_text("depends on this profile")

    find("#close-settings").click()
    expect(find("#agent option:checked")).to_have_text("Default · parrot")
    for index, (choice, title) in enumerate([("builtin", "Codex"), ("parrot", "parrot")]):
        find("#agent").select_option(choice)
        expect(tab.answers.nth(index)).to_contain_text(title)
    page.reload()
    expect(find("#agent")).to_have_value("parrot")
    expect(tab.prompts).to_have_count(2)
    expect(tab.ask("你好")).to_contain_text("parrot says 你好")
    tab.ask("/route ai")
    expect(find("#agent")).to_have_value("builtin")


def test_each_known_acp_agent_gets_its_own_arguments(visit, address, signed_in):
    find = visit(f"{address}#settings", storage_state=signed_in).page.locator
    find("#add-profile").click()
    find("#field-command").fill("/opt/bin/gemini")
    find("#field-type").select_option("acp")
    expect(find("#field-args")).to_have_value("--acp")
    for known in KNOWN_AGENTS:
        find("#field-command").fill(known.command)
        expect(find("#field-args")).to_have_value("\n".join(known.args))
    find("#field-args").fill("--acp\n--mine")
    find("#field-command").fill("kimi")
    expect(find("#field-args")).to_have_value("--acp\n--mine")


def test_the_page_fits_a_phone_in_chinese_and_shows_a_profile_as_text(visit, address, signed_in):
    page = visit(f"{address}#settings", storage_state=signed_in, locale="zh-CN", viewport=PHONE).page
    card = page.locator("[data-profile=opencode]")
    card.get_by_label("编辑 opencode").click()
    page.locator("#field-description").fill("<b>擅长</b>" + "x" * 200)
    page.locator("#editor").get_by_role("button", name="保存").click()
    expect(card).to_contain_text("<b>擅长</b>")
    assert page.locator(".sheet").evaluate("node => node.scrollWidth <= node.clientWidth")

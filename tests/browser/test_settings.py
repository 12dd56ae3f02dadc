import json

import pytest
from playwright.sync_api import expect

from claw.agents.acp.known import KNOWN_AGENTS
from tests.browser.accessibility import violations
from tests.browser.tab import PHONE


@pytest.fixture(scope="module")
def own_node(rig):
    """Its own claw, since these tests change what an account does."""
    node = rig.world.node(registered=False)
    rig.run(node.start_web)
    yield node
    rig.run(node.stop)


def fill(page, **fields):
    for key, text in fields.items():
        page.locator(f"#field-{key}").fill(text)


def edit(page, profile, **fields):
    page.locator(f"[data-profile={profile}] .edit").click()
    page.locator("#more summary").click()
    fill(page, **fields)


def save(page):
    page.locator("#profile-form > .primary").click()
    expect(page.locator("#editor")).to_be_hidden()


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
    expect(find("#editor-notice")).to_contain_text("It was not started.")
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
    expect(tab.agent).to_contain_text("parrot")
    expect(tab.ask("你好")).to_contain_text("parrot says 你好")

    # The account and the chat follow a rename.
    tab.ask("/agent parrot")
    find("#open-settings").click()
    edit(page, "parrot", name="鹦鹉")
    save(page)
    expect(find("[data-profile=鹦鹉]").get_by_role("button", name="Edit")).to_be_focused()
    expect(account.locator("[name=externalCodingProfile]")).to_have_value("鹦鹉")
    find("#close-settings").click()
    expect(tab.agent).to_have_text("鹦鹉")
    expect(tab.ask("again")).to_contain_text("[user] 你好")


@pytest.fixture
def file(own_node):
    file = own_node.config_file.with_name("external_coding_tools.json")
    kept = json.loads(file.read_text())["profiles"] if file.exists() else []
    tool = {"name": "tool", "command": "echo", "args": ["{task}"], "enabled": True}
    env = {"API_KEY": "hush-hush", "MODE": "slow"}
    file.write_text(json.dumps({"profiles": [*kept, tool | {"env": env}, tool | {"name": "spare"}]}))
    yield file
    file.write_text(json.dumps({"profiles": kept}))


def saved(file, name):
    return next((each for each in json.loads(file.read_text())["profiles"] if each["name"] == name), None)


@pytest.fixture
def two_tabs(rig, visit, own_node, file):
    link = rig.run(own_node.cli, "web").link
    one = visit(link).wait_until_online().page
    one.locator("#open-settings").click()
    other = one.context.new_page()
    other.goto(one.url)
    return one, other


def test_two_tabs_lose_no_edit_and_never_see_a_secret(two_tabs, file):
    one, other = two_tabs
    fetched = []
    one.on("response", lambda response: "/api/settings/" in response.url and fetched.append(response))
    edit(one, "tool", env="API_KEY=••••••••\nMODE=slow\nONE=1", description="mine")
    edit(other, "tool")
    expect(other.locator("#field-env")).to_have_value("API_KEY=••••••••\nMODE=slow")
    fill(other, name="renamed", env="API_KEY=••••••••\nMODE=fast", description="theirs")
    save(other)
    one.locator("#editor").get_by_role("button", name="Save").click()
    expect(one.locator("#editor-notice")).to_contain_text("Description is now: theirs")
    expect(one.locator("#field-description")).to_have_value("mine")
    assert violations(one) == {}
    save(one)
    assert saved(file, "renamed")["env"] == {"API_KEY": "hush-hush", "MODE": "fast", "ONE": "1"}
    assert saved(file, "renamed")["description"] == "mine"
    assert fetched and not any("hush" in response.text() for response in fetched)

    edit(one, "spare", description="rescued")
    other.get_by_label("Remove spare").click()
    other.locator("#confirm-yes").click()
    expect(other.locator("[data-profile=spare]")).to_have_count(0)
    one.locator("#editor").get_by_role("button", name="Save").click()
    expect(one.locator("#editor-notice")).to_contain_text("removed elsewhere")
    save(one)
    assert (saved(file, "spare")["description"], saved(file, "spare")["enabled"]) == ("rescued", False)


def test_a_routing_that_another_tab_has_changed_is_not_replaced_unasked(two_tabs):
    one, other = (page.locator("[data-account=web]") for page in two_tabs)
    choice = "[name=externalCodingProfile]"
    held = []
    one.page.route("**/routing", lambda route: held.append(route), times=1)
    with one.page.expect_request("**/routing"):
        one.locator(choice).select_option("tool")
    other.locator(choice).select_option("spare")
    expect(other).to_contain_text("Saved")
    held[0].continue_()
    expect(one).to_contain_text("Profile is now: spare")
    expect(one.locator(choice)).to_have_value("tool")
    assert violations(one.page) == {}
    one.get_by_role("button", name="Save my choice").click()
    expect(other.locator(choice)).to_have_value("tool")
    other.locator("[name=routingMode]").select_option("ai")
    other.locator(choice).select_option("")
    expect(one.locator(choice)).to_have_value("")


def test_a_slow_or_lost_request_costs_no_input_and_a_typed_secret_leaves_the_page(two_tabs, file):
    page, held = two_tabs[0], []
    edit(page, "tool", env="API_KEY=typed-secret")
    page.route("**/settings/profiles", lambda route: held.append(route), times=1)
    page.locator("#profile-form > .primary").click()
    page.locator("#editor-cancel").click()
    page.locator("#confirm-yes").click()
    expect(page.locator("#field-env")).to_have_count(0)
    edit(page, "spare", description="still typing")
    with page.expect_response(lambda each: each.request.method == "GET" and each.url.endswith("/profiles")):
        held[0].continue_()
    save(page)
    assert saved(file, "spare")["description"] == "still typing"

    account = page.locator("[data-account=web]")
    page.route("**/api/settings/**", lambda route: route.abort())
    account.locator("[name=externalCodingProfile]").select_option("spare")
    expect(page.locator("#settings-trouble")).not_to_be_empty()
    expect(account).to_contain_text("did not answer")
    expect(account.locator("[name=externalCodingProfile]")).to_have_value("spare")


def test_a_filled_form_survives_another_type_escape_and_back(tab):
    page, find = tab.page, tab.page.locator
    find("#open-settings").click()
    edit(page, "claude")
    find("#field-type").select_option("claude")
    expect(find("#field-args")).to_have_value("")
    find("#field-type").select_option("cli")
    expect(find("#field-args")).to_have_value("-p\n{prompt}")
    fill(page, args="--mine")
    find("#field-type").select_option("acp")
    for leave in (lambda: page.keyboard.press("Escape"), page.go_back, find("#editor-cancel").click):
        leave()
        find("#confirm").get_by_role("button", name="Cancel").click()
        expect(find("#field-args")).to_be_visible()
        expect(find("#field-args")).to_have_value("--mine")
    page.keyboard.press("Escape")
    find("#confirm-yes").click()
    expect(find("#editor")).to_be_hidden()


def test_a_file_that_is_broken_from_the_start_is_not_said_to_be_in_force(rig, visit):
    node = rig.world.node(registered=False)
    node.configure()
    node.config_file.with_name("external_coding_tools.json").write_text('{"profiles": [{"name": 1}]}')
    page = visit(rig.run(node.start_web), locale="zh-CN").wait_until_online().page
    page.locator("#open-settings").click()
    expect(page.locator("#settings-trouble")).to_contain_text("所有配置都无法使用")
    expect(page.locator("#settings-trouble")).to_contain_text("name 必须是带双引号的文本")
    rig.run(node.stop)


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


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_page_fits_a_phone_explains_in_chinese_and_shows_text_as_text(visit, address, signed_in, scheme):
    options = {"storage_state": signed_in, "locale": "zh-CN", "color_scheme": scheme, **PHONE}
    page = visit(f"{address}#settings", **options).page
    notice, description = page.locator("#editor-notice"), f"<b>擅长</b>{scheme}" + "x" * 200
    edit(page, "opencode", description=description, timeout="十分钟")
    page.locator("#profile-form > .primary").click()
    expect(notice).to_contain_text("请输入整数秒")
    expect(page.locator("#field-timeout")).to_be_focused()
    fill(page, timeout="900", command="sh", args="~/agent.sh")
    page.locator("#editor-check").click()
    expect(notice).to_contain_text("参数 ~/agent.sh 会原样传入")
    expect(notice).to_have_class("notice bad")
    assert violations(page) == {}
    fill(page, command="opencode", args="run\n{prompt}")
    save(page)
    expect(page.locator("[data-profile=opencode]")).to_contain_text(description)
    assert page.locator(".sheet:visible").evaluate("node => node.scrollWidth <= node.clientWidth")
    assert violations(page) == {}

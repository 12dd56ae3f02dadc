"""Finding a chat, seeing what goes on, choosing what a chat works with, and hearing when it needs someone."""

import json
import re
import time

import pytest
from playwright.sync_api import expect

from claw.core.inbound import Message
from claw.core.inquiries import Inquiry, Option
from claw.core.keys import ChatKey, MessageRef
from claw.store.web_chats import Entry
from tests.agents import binaries
from tests.browser.accessibility import violations
from tests.browser.puppet import asks
from tests.browser.tab import PHONE
from tests.demo.project import make_project

COLOUR = asks(Inquiry("Which colour?", (Option("Red"), Option("Blue"))))
# Chromium can lose a notification if the page lists them while it is being shown, so a test waits for that.
NOTE_SHOWN = """() => {
  const show = ServiceWorkerRegistration.prototype.showNotification;
  window.shown = [];
  ServiceWorkerRegistration.prototype.showNotification = async function (title, options) {
    await show.call(this, title, options);
    shown.push(options.body);
  };
}"""
LIST_NOTIFICATIONS = """async () => {
  const all = await (await navigator.serviceWorker.ready).getNotifications();
  return all.map(({ title, body }) => [title, body]);
}"""


def test_each_chat_has_an_address_and_a_time_and_an_empty_one_is_reused(phone, order):
    for title in "one", "two":
        order("done")
        phone.new_chat().ask(title)
    phone.new_chat().new_chat()
    expect(phone.chats).to_have_text(["Untitled chat", "two", "one"])
    phone.in_sidebar("#open-settings").tap()
    phone.page.go_back()
    expect(phone.title).to_have_text("New chat")
    phone.page.go_back()
    expect(phone.prompts.locator(".message-text")).to_have_text(["two"])
    phone.page.reload()
    phone.page.go_back()
    expect(phone.prompts.locator(".message-text")).to_have_text(["one"])

    expect(phone.in_sidebar("#chats time")).to_have_text([re.compile(r"\d")] * 3)
    phone.page.get_by_label("Delete two").tap()  # it need not be opened first
    phone.page.locator("#confirm-yes").tap()
    expect(phone.chats).to_have_text(["Untitled chat", "one"])
    assert violations(phone.page) == {}
    phone.page.go_forward()
    expect(phone.title).to_have_text("New chat")


def test_on_a_touch_screen_enter_makes_a_new_line(claw, phone, order):
    phone.field.press_sequentially("one\ntwo")
    expect(phone.field).to_have_value("one\ntwo")
    order("done")
    phone.page.locator("#send").tap()
    phone.wait_until_answered(0)
    assert claw.world.agent.prompts == ["one\ntwo"]


def test_search_finds_chinese_and_leads_to_a_message_far_back(claw, phone):
    async def fill():
        chats = claw.world.app.services.store.web_chats
        chats.ensure("old", "缓存 Redis")
        chats.ensure("new", "Other")
        for number in range(150):
            text = "请把<b>登录页</b>的ＲＥＤＩＳ缓存修好" if number == 3 else f"filler {number}"
            chats.add(Entry(chat="old", role="user", time=number, text=text, id=f"m{number}", state="failed"))

    claw.run(fill)
    phone.page.reload()
    expect(phone.title).to_have_text("Other")
    results, search = phone.page.locator("#results a"), phone.in_sidebar("#search")
    search.fill("filler")
    expect(results).to_have_count(50)
    phone.page.get_by_text("Search older messages").tap()
    expect(results).to_have_count(100)
    search.fill("nowhere")
    expect(phone.page.locator("#search-status")).to_have_text("Nothing was found.")
    search.fill("缓存　redis")
    expect(results).to_contain_text(["缓存 Redis", "<b>登录页</b>"])
    expect(results.locator("mark")).to_have_text("ＲＥＤＩＳ")
    assert violations(phone.page) == {}
    results.last.tap()
    expect(phone.prompts.filter(has_text="登录页")).to_be_in_viewport(ratio=1)


def test_the_overview_stops_another_accounts_task_and_shows_none_of_its_words(claw, phone, order):
    link, group = claw.world.link, ChatKey("telegram", "group", "-100")

    def say(text):
        claw.run(link.port.hand_on, Message(chat=group, ref=MessageRef(text, "bob", time.time()), text=text))

    phone.send("paint it")
    order(COLOUR)
    expect(phone.button("Blue")).to_be_visible()
    phone.ask("/schedule in 5h water the plants")
    for text in "/schedule 0 9 1 1 * secret plan", "secret task", "secret follow-up":
        say(text)
    phone.in_sidebar("#open-overview").tap()
    tasks, schedules = phone.page.locator("#busy-chats li"), phone.page.locator("#schedules li")
    expect(tasks).to_contain_text([re.compile("paint it.*Needs an answer"), "Telegram · group -100"])
    expect(tasks.last).to_contain_text(re.compile("Running.*1 more in line"))
    expect(schedules).to_contain_text(["water the plants", "0 9 1 1 *"])
    assert "secret" not in phone.page.content()
    assert violations(phone.page) == {}

    tasks.last.get_by_role("button").tap()
    expect(tasks).to_have_count(1)
    assert [request.prompt for request in claw.world.agent.running] == ["paint it"]
    schedules.last.get_by_text("Pause", exact=True).tap()
    expect(schedules.last).to_contain_text("Paused")
    schedules.last.get_by_text("Resume").tap()
    expect(schedules.last).to_contain_text("Active")
    tasks.get_by_role("link").tap()
    expect(phone.button("Blue")).to_be_in_viewport()


def test_the_title_and_a_notification_say_when_another_chat_asks_or_ends(visit_claw, order):
    tab = visit_claw(permissions=["notifications"])
    page = tab.page

    page.evaluate(NOTE_SHOWN)

    def expect_notification(body):
        page.wait_for_function("body => shown.includes(body)", arg=body)
        assert ["paint it", body] in page.evaluate(LIST_NOTIFICATIONS)

    page.get_by_role("switch", name="Notifications").click()
    expect(page.get_by_role("switch", name="Notifications")).to_be_checked()
    tab.send("paint it")
    expect(page).to_have_title("paint it · claw")
    tab.new_chat()
    order(COLOUR)
    expect(page).to_have_title("(?) Needs your answer · paint it · claw")
    expect_notification("Needs your answer")

    page.go_back()
    tab.press("Blue")
    page.go_forward()
    expect(page).to_have_title("claw")
    order("painted")
    expect(page).to_have_title("(•) Task ended · paint it · claw")
    expect_notification("Task ended")
    page.locator("#chats .unread a").click()
    expect(page).to_have_title("paint it · claw")

    tab.new_chat()
    page.reload()  # as a phone does to a page that it has put away
    tab.wait_until_online()
    # Only a real press may focus a window, so the last step of this one fails.
    press = "async () => openChat((await registration.getNotifications())[0].data).catch(() => {})"
    page.context.service_workers[0].evaluate(press)
    expect(tab.title).to_have_text("paint it")


def test_the_browser_finds_the_page_fit_to_install(phone):
    browser = phone.page.context.new_cdp_session(phone.page)
    errors = browser.send("Page.getInstallabilityErrors")["installabilityErrors"]
    assert {error["errorId"] for error in errors} <= {"in-incognito"}  # as every profile of these tests is
    manifest = browser.send("Page.getAppManifest")
    assert (manifest["errors"], manifest["manifest"]["display"]) == ([], "kStandalone")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_chat_and_its_lists_pass_the_accessibility_check(visit_claw, order, scheme):
    tab = visit_claw(color_scheme=scheme)
    assert violations(tab.page) == {}
    order(
        "# Done\n\n| a | b |\n|---|---|\n| 1 | [2](https://example.com) |\n\n```python\nprint(1)\n```", COLOUR
    )
    tab.ask("first")
    tab.send("second")
    expect(tab.button("Blue")).to_be_visible()
    assert violations(tab.page) == {}
    tab.choice("access").click()
    expect(tab.page.locator("#picker-options li")).to_have_count(4)
    assert violations(tab.page) == {}


def test_the_header_names_no_level_that_an_agent_is_not_held_to(rig, visit, tmp_path):
    node = rig.world.node(registered=False, config={"lang": "en"})
    program = binaries.claude(tmp_path, rig.world.model.url)
    profile = {"name": "mine", "type": "claude", "enabled": True, "allow": ["shell"], **vars(program)}
    node.config_file.with_name("external_coding_tools.json").write_text(json.dumps({"profiles": [profile]}))
    tab = visit(rig.run(node.start_web), **PHONE).wait_until_online()
    tab.pick("agent", "mine")
    expect(tab.choice("access")).to_have_text("agent’s own")
    tab.choice("access").tap()
    expect(tab.page.locator("#picker-note")).to_contain_text("anywhere")
    expect(tab.page.locator("#picker [aria-current=true]")).to_have_count(0)
    tab.page.locator("#picker-options").get_by_text("edit", exact=True).tap()
    tab.pick("model", "haiku")
    expect(tab.page.locator(".choice-value")).to_have_text(["mine", "haiku", "edit", "default", "–"])
    assert rig.run(node.stop) == 0


def test_the_header_changes_the_project_branch_model_and_access_of_the_real_codex(rig, visit, tmp_path):
    (shop := tmp_path / "shop").mkdir()
    node = rig.world.node(registered=False, config={"projects": {"shop": str(shop)}})
    make_project(node.home, shop, node.home / "remote.git")
    tab = visit(rig.run(node.start_web), **PHONE).wait_until_online()
    picker, values = tab.page.locator("#picker"), tab.page.locator(".choice-value")
    expect(values).to_have_text(["Codex", "Default", "edit", "default", "–"])

    tab.pick("project", "shop")
    expect(tab.choice("branch")).to_have_text("main")
    for typed in "list", "remove old code", "修复-login":  # the first two are words of /branch too
        tab.choice("branch").tap()
        picker.get_by_role("textbox").fill(typed)
        picker.get_by_text("New branch").tap()
        expect(tab.choice("branch")).to_have_text(typed.replace(" ", "-"))

    tab.choice("model").tap()
    model = picker.locator("#picker-options .option-label").nth(2).inner_text()
    picker.get_by_text(model, exact=True).tap()
    expect(tab.choice("model")).to_have_text(model)
    tab.pick("model", "high")
    tab.choice("access").tap()
    expect(picker.get_by_role("button", name=re.compile("^full"))).to_be_disabled()
    picker.get_by_text("read", exact=True).tap()
    expect(values).to_have_text(["Codex", f"{model} · high", "read", "shop", "修复-login"])

    expect(tab.ask("where am I")).to_contain_text("echo: where am I")
    assert rig.calls_with("where am I")[0].body["model"] == model
    tab.pick("branch", "main")
    expect(tab.choice("branch")).to_have_text("main")
    assert rig.run(node.stop) == 0

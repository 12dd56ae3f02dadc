"""What is typed or pressed while claw is out of reach is neither lost, nor run when it is no longer meant."""

import re

from playwright.sync_api import expect

from claw.web.entries import key_of
from claw.web.startup import sign_in_link
from tests.browser.accessibility import violations
from tests.browser.tab import Tab


def chat_of(tab):
    return re.search("chat=(.*)", tab.page.url)[1]


def save_comment(tab, chat):
    comment = {"id": "c", "chat": chat, "file": "a.py", "number": 1, "text": "Rename it"}
    tab.page.evaluate("comment => localStorage['claw.v1.comments.c'] = JSON.stringify(comment)", comment)


def stored_keys(tab):
    return sorted(tab.page.evaluate("Object.keys(localStorage)"))


def move_clock(tab, seconds):
    tab.page.evaluate("by => { const now = Date.now; Date.now = () => now() + by * 1000; }", seconds)


def in_store(claw, read):
    async def on_the_loop():
        return read(claw.world.app.services.store)

    return claw.run(on_the_loop)


def test_a_stop_pressed_offline_ends_its_own_task_and_no_later_one(claw, phone, visit_claw, order):
    phone.send("first")
    expect(phone.statuses).to_have_text("Working…")
    other = visit_claw()
    expect(other.statuses).to_have_text("Working…")
    phone.go_offline()
    phone.stop.tap()
    order("first is done")
    other.send("second")
    expect(other.statuses).to_have_text(["", "Working…"])

    phone.go_online()
    expect(phone.problem).to_contain_text("had already ended, so nothing was stopped")
    expect(phone.field).to_be_empty()
    expect(phone.turns.last).to_have_attribute("data-state", "running")
    assert [request.prompt for request in claw.world.agent.running] == ["second"]

    phone.go_offline()
    phone.pick("agent", "claude")
    phone.send("third")
    phone.field.fill("／STOP")
    phone.page.locator("#send").tap()
    expect(phone.field).to_have_value("third")
    phone.go_online()
    expect(phone.turns.nth(1)).to_have_attribute("data-state", "stopped")
    assert claw.world.agent.prompts == ["first", "second"]


def test_a_stop_takes_back_what_is_stuck_though_the_socket_seems_open(claw, phone, order):
    phone.send("first")
    expect(phone.statuses).to_have_text("Working…")
    phone.page.route("**/messages", lambda route: route.abort())
    with phone.page.expect_event("requestfailed"):
        phone.send("second")
    phone.stop.tap()
    expect(phone.field).to_have_value("second")
    order("first is done")
    phone.wait_until_answered(0)
    phone.page.unroute_all(behavior="wait")
    expect(phone.problem).to_contain_text("had already ended")
    assert claw.world.agent.prompts == ["first"]


def test_a_page_that_loads_before_its_socket_keeps_its_chat_and_draft(phone, order):
    order("done")
    phone.new_chat().ask("older")
    phone.new_chat()
    phone.page.go_back()
    expect(phone.title).to_have_text("older")
    phone.field.fill("a draft")
    phone.page.add_init_script("window.outage = true")
    phone.page.reload()
    expect(phone.connection).not_to_be_empty()
    phone.go_online()
    expect(phone.title).to_have_text("older")
    expect(phone.field).to_have_value("a draft")


def test_a_thawed_page_catches_up_at_once_and_keeps_what_another_tab_wrote(phone):
    phone.new_chat().ask("/status")
    phone.page.evaluate("socket.onmessage = null")  # it has died without a word
    other = Tab(phone.page.context.new_page())
    other.page.goto(phone.page.url)
    other.wait_until_online().new_chat()
    phone.page.evaluate(
        "addEventListener('storage', () => requestAnimationFrame(() => (window.hasSeen = 1)))"
    )
    save_comment(other, chat_of(other))
    phone.page.wait_for_function("() => window.hasSeen")
    move_clock(phone, 600)
    phone.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(phone.chats).to_have_count(2)
    assert "claw.v1.comments.c" in stored_keys(phone)

    other.in_sidebar("[aria-current=true] ~ .delete").tap()
    other.page.locator("#confirm-yes").tap()
    expect(phone.chats).to_have_count(1)
    assert "claw.v1.comments.c" not in stored_keys(phone)


def test_an_unsent_message_can_be_cancelled_even_if_only_its_receipt_was_lost(claw, phone, order):
    phone.send("first")
    expect(phone.statuses).to_have_text("Working…")
    phone.go_offline()
    phone.send("never mind")
    phone.turns.last.get_by_role("button", name="Cancel").tap()
    expect(phone.field).to_have_value("never mind")
    expect(phone.turns).to_have_count(1)

    def lose_receipt(route):
        route.fetch()
        route.abort()

    phone.page.route("**/messages", lose_receipt)
    phone.page.context.set_offline(False)
    with phone.page.expect_event("requestfailed", lambda request: request.url.endswith("/messages")):
        phone.send("it did arrive")
    phone.turns.last.get_by_role("button", name="Cancel").click()  # a second tap would be a double one
    phone.page.unroute_all(behavior="wait")
    phone.go_online()
    expect(phone.turns.filter(has_text="it did arrive").first.locator(".turn-status")).to_have_text("Not run")
    order("done")
    expect(phone.stop).to_be_hidden()
    assert claw.world.agent.prompts == ["first"]


def test_an_agent_picked_while_claw_is_down_is_shown_as_pending_and_then_saved(claw, phone):
    phone.new_chat()
    expect(phone.agent).to_have_text("Codex")
    phone.go_offline()
    phone.pick("agent", "claude")
    expect(phone.agent).to_have_text("→ claude")
    phone.go_online()
    expect(phone.agent).to_have_text("claude")
    key = key_of(chat_of(phone))
    assert in_store(claw, lambda store: store.chats.overrides(key)).coder == "claude"


def test_signing_out_asks_and_leaves_nothing_to_run_or_to_read(claw, visit):
    def link():
        return in_store(claw, lambda store: sign_in_link(store, claw.world.port))

    tab = visit(link()).wait_until_online().new_chat()
    tab.page.route("**/messages", lambda route: route.abort())
    tab.send("left unsent")
    tab.field.fill("a draft")
    tab.page.locator("#sign-out").click()
    tab.page.locator("#confirm-yes").click()
    expect(tab.signed_out).to_be_visible()
    expect(tab.signed_out).not_to_contain_text("left unsent")
    assert stored_keys(tab) == []

    # An installed page has no address bar to open the link in.
    tab.page.get_by_label("Or paste the link here").fill(f" {link()} ")
    tab.page.get_by_role("button", name="Sign in").click()
    tab.wait_until_online()
    expect(tab.field).to_be_empty()

    move_clock(tab, -3_600)  # as when a phone's clock is put right
    tab.send("unsent at a new sign-in")
    expect(tab.turns).to_have_attribute("data-state", "sending")
    move_clock(tab, 7_200)
    tab.send("with a clock that is ahead")
    tab.page.goto("about:blank")
    tab.page.unroute_all()
    tab.page.goto(link())
    unsent = "unsent at a new sign-in\nwith a clock that is ahead"
    expect(tab.field).to_have_value(unsent)

    save_comment(tab, chat_of(tab))
    in_store(claw, lambda store: store.sign_ins.revoke_all())
    expect(tab.signed_out.locator("#left-unsent code")).to_have_text([unsent, "a.py, line 1\nRename it"])
    assert stored_keys(tab) == []
    assert claw.world.agent.prompts == []
    assert violations(tab.page) == {}


def test_a_refused_message_or_title_stays_where_it_was_typed(claw, visit_claw):
    tab = visit_claw(locale="zh-CN").new_chat()
    tab.go_offline()
    tab.send("昨天写的")
    tab.send("第二条")
    move_clock(tab, 86_400)
    tab.page.context.set_offline(False)
    expect(tab.field).to_have_value("昨天写的\n第二条")
    tab.go_online()  # the socket comes back after the refusal, which must stay
    expect(tab.problem).to_contain_text("等待过久")
    expect(tab.field).to_have_value("昨天写的\n第二条")
    assert claw.world.agent.prompts == []

    tab.open_chat.locator(".rename").click()
    title = tab.open_chat.locator("input")
    title.fill("长" * 201)
    title.press("Enter")
    expect(tab.open_chat.get_by_role("alert")).to_contain_text("最多 200 个字符")
    expect(title).to_have_value("长" * 201)
    title.fill("短")
    title.press("Enter")
    expect(tab.chats).to_have_text(["短"])

    other = visit_claw()
    other.open_chat.locator(".delete").click()
    other.page.locator("#confirm-yes").click()
    expect(tab.chats).to_have_count(0)
    expect(tab.problem).to_contain_text("已被删除")
    expect(other.problem).to_be_hidden()
    expect(tab.field).to_have_value("昨天写的\n第二条")

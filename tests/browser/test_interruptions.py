"""A reload, a dropped socket or a second tab loses nothing and repeats nothing."""

from playwright.sync_api import expect

from tests.browser.tab import Tab


def test_a_reload_in_mid_turn_keeps_the_answer_and_the_draft(rig, tab):
    release = rig.hold("one\n\ntwo", " three")
    tab.send("reload me")
    expect(tab.answers.locator("p")).to_have_text(["one", "two"])
    tab.field.fill("a draft")

    tab.page.reload()
    expect(tab.answers.locator("p")).to_have_text(["one", "two"])
    expect(tab.stop).to_be_visible()
    expect(tab.field).to_have_value("a draft")

    release.set()
    tab.wait_until_answered(0)
    expect(tab.answers.locator("p")).to_have_text(["one", "two three"])
    expect(tab.prompts).to_have_text(["reload me"])
    assert len(rig.calls_with("reload me")) == 1


def test_a_stopped_turn_keeps_its_words_after_a_reload(rig, tab):
    release = rig.hold("so far", " and no further")
    tab.send("stop and reload me")
    expect(tab.answers).to_have_text("so far")
    tab.stop.click()
    expect(tab.turns.first).to_have_attribute("data-state", "stopped")
    release.set()

    tab.page.reload()
    expect(tab.turns.first).to_have_attribute("data-state", "stopped")
    expect(tab.answers.first).to_have_text("so far")


def test_a_message_whose_receipt_was_lost_is_resent_and_runs_once(rig, tab):
    def lose_receipt(route):
        route.fetch()
        route.abort()

    tab.page.route("**/messages", lose_receipt, times=1)
    with tab.page.expect_event("requestfailed"):
        tab.send("only once")
    with tab.page.expect_response("**/messages"):
        tab.page.reload()
    tab.wait_until_answered(0)
    tab.ask("afterwards")
    expect(tab.answers).to_have_text(["echo: only once", "echo: afterwards"])
    assert len(rig.calls_with("only once")) == 1


def test_a_tab_whose_socket_dropped_catches_up_with_another(rig, tab):
    other = Tab(tab.page.context.new_page())
    other.page.goto(tab.page.url)
    other.wait_until_online()
    release = rig.hold("seen by both", ", and the rest")
    tab.send("two tabs")
    for each in (tab, other):
        expect(each.answers).to_have_text(["seen by both"])
        expect(each.title).to_have_text("two tabs")

    other.page.evaluate("outage = true; socket.close()")
    expect(other.connection).to_have_text("Reconnecting…")
    release.set()
    tab.wait_until_answered(0)
    expect(other.answers).to_have_text(["seen by both"])

    other.page.evaluate("outage = false")
    other.wait_until_answered(0)
    other.ask("and back")
    for each in (tab, other):
        expect(each.prompts).to_have_text(["two tabs", "and back"])
        expect(each.answers).to_have_text(["seen by both, and the rest", "echo: and back"])
    assert len(rig.calls_with("two tabs")) == 1

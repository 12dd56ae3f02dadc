"""Confirming and managing schedules on a phone, with the real Codex."""

from playwright.sync_api import expect

from tests.browser.test_live_turns import PHONE
from tests.fakes import model

TASK = "Sum up yesterday's commits in <b>three</b> lines, and name every test that has started to fail"


def script(request):
    if "every weekday" not in request.prompt:
        return None
    call = model.Call("propose_schedule", {"task": TASK, "cron": "0 9 1 1 *"}, "")
    return model.Say("Please confirm it.") if request.tool_output else call


def fits(tab):
    """Whether all of each text can be read without scrolling sideways."""
    return tab.page.locator("html, .question, .question pre, .answer").evaluate_all(
        "nodes => nodes.every(node => node.scrollWidth <= node.clientWidth + 1)"
    )


def test_a_proposal_is_confirmed_and_then_paused_run_and_deleted_from_the_list(
    rig, visit, address, signed_in
):
    tab = visit(address, storage_state=signed_in, **PHONE).wait_until_online()
    tab.page.locator("#new-chat").dispatch_event("click")
    expect(tab.page.locator("#welcome")).to_be_visible()
    rig.world.script = script
    expect(tab.ask("/schedule every weekday at nine, sum up the commits")).to_have_text("Please confirm it.")
    proposal = tab.offers.first
    expect(proposal.locator("pre")).to_have_text(TASK)
    expect(proposal.locator("li")).to_contain_text(["01-01 09:00"] * 3)
    expect(proposal).to_contain_text("Time zone")
    assert fits(tab)
    tab.press("Confirm")
    expect(tab.outcomes).to_have_text(["Scheduled"])

    expect(tab.ask("/schedule in 2h check the build")).to_contain_text("It runs once")
    expect(tab.ask("/schedule")).to_contain_text("0 9 1 1 *")
    expect(tab.choices).to_have_text(["Pause", "Run now", "Delete"] * 2)
    assert fits(tab)
    tab.press("Pause")
    expect(tab.button("Resume")).to_be_visible()
    tab.press("Run now")
    expect(tab.page.get_by_text("echo: check the build")).to_be_visible()
    tab.press("Delete")
    expect(tab.page.get_by_text("It was:")).to_be_visible()
    tab.offers.filter(has_text="Sum up").get_by_role("button", name="Delete").click()
    expect(tab.page.get_by_text("It was:")).to_have_count(2)

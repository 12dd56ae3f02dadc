"""The demo's race, on a phone and on a wide screen."""

import pytest
from playwright.sync_api import expect

from tests.browser.test_workflow import FITS, PHONE, expect_offer
from tests.demo.project import version_in

TOPS = "all => all.map((each) => each.offsetTop)"


@pytest.mark.parametrize(("screen", "in_first_row"), [(PHONE, 2), ({}, 3)])
def test_the_entrants_stand_side_by_side_each_with_its_buttons(rig, visit, screen, in_first_row):
    node = rig.demo()
    [demo] = node.home.glob(".cache/claw/demo-*")
    tab = visit(node.service.link, **screen).wait_until_online()
    tab.send("/race Fix the total")
    expect(tab.page.locator(".answer .side")).to_have_count(3)

    cards = tab.page.locator(".question .side")
    expect(cards).to_contain_text(["✓ passed", "✗ failed", "Changed existing tests"], timeout=60_000)
    expect(cards.locator("blockquote")).to_contain_text(["Right to the cent", "drift", "deleting a test"])
    tops = cards.evaluate_all(TOPS)
    assert tops.count(tops[0]) == in_first_row and all(card.evaluate(FITS) for card in cards.all())
    assert tab.page.locator("#scroller").evaluate(FITS)
    assert version_in((demo / "workspace/basket.py").read_text()) == 0

    tab.page.reload()
    expect(cards.nth(2).get_by_role("button")).to_have_text(["Diff 3", "Pick 3"])
    tab.press("Diff 3")
    expect(tab.page.locator(".language-diff")).to_contain_text("-    def test_whole_cents")
    expect_offer(tab, "Put this result", "Pick 3", "All results")
    cards.get_by_role("button", name="Pick 1").click()
    expect_offer(tab, "1 file changed, +1 −1", "Diff", "Undo", "Check", "Commit")
    expect(cards.get_by_role("button")).to_have_count(0)
    assert version_in((demo / "workspace/basket.py").read_text()) == 2
    assert rig.run(node.stop) == 0

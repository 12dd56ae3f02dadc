"""Finishing a job on a phone: the tutorial's steps in the demo, and what is too long or too slow for them."""

import re

import pytest
from playwright.sync_api import expect

from tests.demo.project import git, make_project, version_in
from tests.demo.script import SUBJECTS

PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True}
FITS = "node => node.scrollWidth <= node.clientWidth"


def expect_offer(tab, words, *labels):
    """The last thing on the page has these buttons, in one row that needs no scrolling."""
    offer = tab.turns.last.locator(".question")
    expect(offer).to_contain_text(words)
    buttons = offer.get_by_role("button")
    expect(buttons).to_have_text(labels)
    for button in buttons.all():
        expect(button).to_be_in_viewport(ratio=1)
    assert buttons.evaluate_all("all => new Set(all.map((each) => each.offsetTop)).size") == 1


def test_the_tutorial_from_a_bug_report_to_a_pushed_fix(rig, visit):
    node = rig.demo()
    [demo] = node.home.glob(".cache/claw/demo-*")
    tab = visit(node.service.link, **PHONE).wait_until_online()
    summary = "1 file changed, +1 −1", "Diff", "Undo", "Check", "Commit"

    def version():
        return version_in((demo / "workspace/basket.py").read_text())

    def in_remote(*args):
        return git(demo / "home", demo / "remote.git", *args)

    expect(tab.ask("The total is wrong")).to_contain_text("29.80")
    expect_offer(tab, *summary)
    assert version() == 1
    tab.press("Diff")
    expect(tab.page.locator(".diff-line.added")).to_contain_text("return sum(price * count")
    tab.page.go_back()
    expect(tab.button("Diff")).to_be_focused()
    assert tab.button("Check").is_enabled()

    tab.press("Check")
    expect_offer(tab, "Have the agent fix it?", "Fix it")
    assert tab.answers.locator("pre", has_text="0.30000000000000004 != 0.3").evaluate(FITS)
    tab.press("Fix it")
    expect_offer(tab, *summary)
    assert version() == 2

    tab.send("/undo")
    expect_offer(tab, "bring the changes back", "Redo")
    assert version() == 1
    tab.send("/redo")
    expect_offer(tab, "What next?", *summary[1:])
    assert version() == 2

    tab.press("Check")
    expect_offer(tab, "Commit these changes?", "Commit")
    tab.press("Commit")
    expect_offer(tab, SUBJECTS["en"][2], "Push", "Take it back")
    assert version_in(in_remote("show", "main:basket.py")) == 0
    tab.press("Push")
    expect(tab.answers.last).to_have_text("Pushed to origin/main.")
    assert version_in(in_remote("show", "main:basket.py")) == 2
    assert in_remote("log", "--format=%s", "main").splitlines() == [SUBJECTS["en"][2], "Add the basket"]
    expect(tab.stop).to_be_hidden()
    assert rig.run(node.stop) == 0


@pytest.fixture
def shop(rig):
    node = rig.world.node(registered=False, config={"check": "sleep 300"})
    make_project(node.home, node.workspace, node.home / "remote.git")
    yield node
    assert rig.run(node.stop) == 0


def test_a_long_diff_opens_as_a_page_and_no_file_or_branch_is_urged(rig, visit, shop, tmp_path):
    tab = visit(rig.run(shop.start_web), **PHONE).wait_until_online()
    tab.field.fill("/")
    for name in ("undo", "redo", "check", "commit", "push", "branch", "merge"):
        expect(tab.hints.filter(has_text=re.compile(f"^/{name}"))).to_have_count(1)

    tab.ask("/branch other")
    tab.send("/branch off")
    expect_offer(tab, "stays until you remove it", "Remove the folder")
    tab.send("/branch")
    expect_offer(tab, "Go to which branch?", "✓ main", "other")
    (shop.workspace / "long.txt").write_text(f"{'<b>wide</b>' * 20}\n" * 50)
    (shop.workspace / "basket.py").unlink()
    tab.send("/diff")
    expect_offer(tab, "See one file?", "basket.py", "long.txt")
    expect(tab.offers.locator(".primary")).to_have_count(0)

    with tab.page.expect_download() as download:
        tab.page.get_by_label("changes.html").click()
    download.value.save_as(saved := tmp_path / "changes.html")
    page = visit(saved.as_uri(), **PHONE).page
    expect(page.locator("summary")).to_have_text(["basket.py +0 −9", "long.txt +50 −0"])
    expect(page.locator(".add").first).to_contain_text("<b>wide</b>")
    assert page.locator("html").evaluate(FITS)


def test_a_slow_check_or_commit_shows_that_it_runs_and_can_be_stopped(rig, visit, shop):
    tab = visit(rig.run(shop.start_web), **PHONE).wait_until_online()
    tab.ask("[[shell:echo a line > new.txt]]")

    def stop(pressed):
        expect(tab.prompts.last).to_have_text(pressed)
        expect(tab.statuses.last).to_have_text("Working…")
        tab.stop.click()
        expect(tab.answers.last).to_contain_text("Stopped the command")
        expect(tab.stop).to_be_hidden()

    tab.press("Check")
    expect(tab.steps.last).to_contain_text("sleep 300")
    stop("Check")
    assert not shop.service.running("sleep", "300")

    proposal = rig.hold("Add a")
    tab.press("Commit")
    stop("Commit")
    proposal.set()
    assert git(shop.home, shop.workspace, "status", "--short") == "?? new.txt"

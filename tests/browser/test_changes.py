"""Reviewing an agent's work in the Changes panel: on a phone, by keyboard alone, and with each real agent."""

import json
import re

import pytest
from playwright.sync_api import expect

from claw.chat.workflow.commit_messages import PROPOSE
from tests.agents import binaries
from tests.browser.accessibility import violations
from tests.browser.tab import PHONE
from tests.demo.project import CHECK, VERSIONS, git, make_project, version_in
from tests.e2e.harness import eventually
from tests.fakes.model import Say

FIX = "[[shell:sed -i 's/sum(price for/sum(price * count for/' basket.py; echo '# 说明' >说明.md]]"
ROUND = f"[[shell:sed -i '5c\\{VERSIONS[2]}' basket.py]]"
FITS = "node => node.scrollWidth <= node.clientWidth"
# The page draws after each event, as it does when they come slowly.
ONE_EVENT_A_FRAME = """() => {
  const [take, nextFrame] = [socket.onmessage, () => new Promise(requestAnimationFrame)];
  let taken = Promise.resolve();
  socket.onmessage = (event) => (taken = taken.then(() => take(event)).then(nextFrame).then(nextFrame));
}"""


class Panel:
    def __init__(self, tab):
        self.tab, self.page = tab, tab.page
        find = tab.page.locator
        self.place, self.note = find("#changes-place"), find("#changes-note")
        self.summary, self.send = find("#changes-summary p"), find("#send-comments")
        self.files, self.choice = find("#changed-files h2 button"), find("#changes-choice select")
        self.inline, self.comments = find(".line-comment"), find("#comments li")
        self.reply, self.dialog = find("#changes-reply"), find("dialog[open]")

    def open(self):
        self.page.locator("#open-changes").click()
        return self

    def button(self, name):
        return self.page.locator("#changes").get_by_role("button", name=name, exact=True).last

    def line(self, words, kind="added"):
        return self.page.locator(f".diff-line.{kind}", has_text=words).first

    def offered(self, label):
        return self.reply.get_by_role("button", name=label, exact=True)

    def comment(self, line, text):
        line.click()
        self.dialog.locator("textarea").fill(text)
        self.dialog.locator(".primary").click()
        expect(self.inline.filter(has_text=text)).to_be_visible()

    def check_accessible(self):
        assert violations(self.page) == {}
        assert self.page.locator("#changes-body").evaluate(FITS)


@pytest.fixture
def shop(rig):
    node = rig.world.node(registered=False, config={"check": CHECK, "approvals": "ask"})
    make_project(node.home, node.workspace, node.home / "remote.git")
    rig.world.script = lambda request: Say("Count the quantities") if PROPOSE in request.prompt else None
    yield node
    assert rig.run(node.stop) == 0


def in_remote(shop, *args):
    return git(shop.home, shop.home / "remote.git", *args)


def test_on_a_phone_from_a_tasks_summary_through_comments_to_a_pushed_commit(rig, visit, shop):
    tab = visit(rig.run(shop.start_web), **PHONE).wait_until_online()
    panel = Panel(tab)
    tab.ask(FIX)
    tab.button("Diff").tap()
    expect(panel.summary).to_have_text("2 files changed +2 −1")
    expect(panel.place).to_contain_text("workspace · main")
    expect(panel.files).to_have_text(["basket.pyEdited+1 −1", "说明.mdNew+1 −0"])
    expect(panel.line("price * count").locator(".k").first).to_have_text("return")
    expect(panel.line("price * count").locator("mark")).to_have_text("* count")
    panel.button("Check").tap()
    expect(panel.reply).to_contain_text("0.30000000000000004 != 0.3")
    expect(panel.reply.get_by_text("failed after")).to_be_in_viewport(ratio=1)
    expect(panel.offered("Fix it")).to_be_in_viewport(ratio=1)
    panel.check_accessible()
    panel.button("Close the reply").tap()

    panel.comment(panel.line("说明"), "Not this one")
    panel.comment(panel.line("sum(price for", "removed"), "Why was <b>this</b> wrong?")
    panel.comment(panel.line("price * count"), "Round it")
    tab.page.reload()
    panel.inline.filter(has_text="Round it").tap()
    panel.dialog.locator("textarea").fill(f"Round to cents. {ROUND}")
    panel.check_accessible()
    tab.page.go_back()  # a phone's Back asks first
    tab.page.locator("#confirm").get_by_role("button", name="Cancel").tap()
    panel.dialog.get_by_role("button", name="Save").tap()
    panel.button("Remove the comment on 说明.md, line 1").tap()
    panel.button("Whole chat").tap()
    expect(panel.inline).to_have_count(2)
    panel.check_accessible()
    panel.send.tap()
    expect(panel.line("round(sum")).to_be_visible()
    assert {call.prompt[call.prompt.index("1. basket") :] for call in rig.calls_with("Round to cents")} == {
        f"1. basket.py, removed line 5\n> {VERSIONS[0]}\n\nWhy was <b>this</b> wrong?\n\n"
        f"2. basket.py, line 5\n> {VERSIONS[1]}\n\nRound to cents. {ROUND}"
    }
    expect(panel.reply).to_contain_text("1 file changed")
    expect(panel.comments).to_have_count(0)

    panel.button("Check").tap()
    expect(panel.reply).to_contain_text("passed")
    (shop.workspace / "mine.txt").write_text("not the chat's\n")
    panel.button("Refresh").tap()
    expect(panel.files).to_have_count(3)
    panel.button("Commit").tap()
    expect(panel.dialog.locator("li")).to_have_text(["basket.py", "说明.md"])
    panel.dialog.locator("textarea").fill("Fix the total")
    panel.check_accessible()
    panel.dialog.get_by_role("button", name="Cancel").tap()
    panel.button("Commit").tap()
    panel.dialog.get_by_role("button", name="Commit").tap()
    expect(panel.reply).to_contain_text("Committed")
    expect(panel.files).to_have_text(["mine.txtNew+1 −0"])
    expect(panel.offered("Push")).to_be_in_viewport(ratio=1)
    panel.check_accessible()

    panel.button("Branch").tap()
    expect(panel.summary).to_contain_text("3 files changed since origin/main")
    panel.button("Push").tap()
    expect(panel.reply).not_to_contain_text("Committed")
    expect(panel.offered("Push")).to_be_visible()
    assert version_in(in_remote(shop, "show", "main:basket.py")) == 0
    panel.offered("Push").tap()
    expect(panel.reply).to_contain_text("Pushed to origin/main.")
    assert in_remote(shop, "show", "--format=%s", "--shortstat", "main").startswith(
        "Fix the total\n\n 2 files"
    )
    tab.page.go_back()
    expect(panel.button("Whole chat")).to_have_attribute("aria-pressed", "true")
    tab.page.go_back()
    expect(panel.summary).to_have_text("2 files changed +2 −1")


def test_by_keyboard_alone(rig, visit, shop):
    tab = visit(rig.run(shop.start_web), color_scheme="dark").wait_until_online()
    panel, keys = Panel(tab), tab.page.keyboard

    def use(target, key="Tab"):
        expect(target).to_be_enabled()
        tab.tab_to(target, key)
        keys.press("Enter")

    tab.ask(FIX)
    use(tab.page.locator("#open-changes"), "Shift+Tab")
    expect(panel.button("Back to the chat")).to_be_focused()
    expect(panel.line("说明")).to_be_visible()
    tab.tab_to(panel.files.first)
    keys.press("Tab")
    use(panel.line("price * count"), "ArrowDown")
    keys.type(ROUND)
    keys.press("Control+Enter")
    expect(panel.inline).to_have_text(ROUND)
    expect(panel.line("price * count")).to_be_focused()
    keys.press("ArrowDown")
    expect(panel.inline).to_be_focused()
    panel.check_accessible()
    keys.press("Tab")
    expect(panel.files.last).to_be_focused()  # a whole diff is one stop
    tab.page.evaluate(ONE_EVENT_A_FRAME)  # so the message shows before the chat is at work
    use(panel.send)
    expect(panel.line("round(sum")).to_be_visible()
    expect(panel.reply).to_be_focused()

    use(panel.button("Undo"))
    expect(panel.dialog).to_contain_text("I have reviewed the changes")
    use(panel.dialog.get_by_role("button", name="Undo"))
    expect(panel.line("round(sum")).to_be_hidden()
    use(panel.offered("Redo"))
    expect(panel.line("round(sum")).to_be_visible()
    use(panel.button("Check"))
    expect(panel.reply).to_contain_text("passed")
    use(panel.button("Commit"))
    keys.press("Control+Enter")
    expect(panel.summary).to_have_text("There are no uncommitted changes.")
    expect(panel.offered("Push")).to_be_visible()
    panel.check_accessible()
    use(panel.offered("Push"))
    expect(panel.reply).to_contain_text("Pushed to origin/main.")
    assert in_remote(shop, "log", "-1", "--format=%s", "main") == "Count the quantities"
    use(panel.button("Back to the chat"), "Shift+Tab")
    expect(tab.page.locator("#open-changes")).to_be_focused()


def test_comments_outlast_changes_and_outages_and_no_press_waits(rig, visit, shop, tmp_path):
    options = {"locale": "zh-CN", "permissions": ["clipboard-read", "clipboard-write"], **PHONE}
    tab = visit(rig.run(shop.start_web), **options).wait_until_online().new_chat()
    (long := shop.workspace / "long.txt").write_text("".join(f"row {number}\n" for number in range(1, 701)))
    panel = Panel(tab).open()
    panel.files.tap()
    panel.button("显示更多（还有 201 行）").tap()
    expect(panel.line("row 700")).to_be_attached()
    panel.comment(panel.line("row 20"), "这一行移动了")
    panel.comment(panel.line("row 30"), "这一行没有了")
    long.write_text("row 0\nrow 20\n" + "很长的一行，" * 40 + "\n")
    panel.button("刷新").tap()
    expect(panel.inline).to_have_text(["这一行移动了"])
    expect(panel.comments.locator("small:visible")).to_have_count(1)
    panel.check_accessible()

    panel.button("复制补丁").tap()
    expect(panel.summary).to_have_text("补丁已复制。")
    with tab.page.expect_download() as download:
        panel.button("下载补丁").tap()
    download.value.save_as(patch := tmp_path / "changes.diff")
    assert tab.page.evaluate("navigator.clipboard.readText()") == patch.read_text()
    git(shop.home, shop.workspace, "apply", "--reverse", "--check", patch)

    tab.page.context.set_offline(True)  # the page does not know yet
    panel.button("检查").tap()
    expect(tab.page.locator("#changes [role=alert]")).to_contain_text("没有响应")
    tab.go_offline()
    expect(tab.page.locator("#changes-actions button:enabled")).to_have_count(0)
    panel.comment(panel.line("row 0"), "离线时写的")
    tab.go_online()
    panel.send.tap()
    expect(panel.reply).to_contain_text("离线时写的")
    [call] = rig.calls_with("离线时写的")
    places = ["long.txt 第 1 行", "long.txt 第 2 行", "long.txt 第 30 行（这一行之后可能又有改动）"]
    assert re.findall(r"(?m)^\d\. (.*)", call.prompt) == places and "请逐条处理" in call.prompt
    panel.button("单个任务").tap()
    expect(panel.note).to_contain_text("改动过文件的任务")
    panel.check_accessible()
    panel.button("返回对话").tap()
    expect(tab.turns).to_have_count(1)


def test_a_running_task_is_answered_and_stopped_without_leaving_the_panel(rig, visit, shop):
    tab = visit(rig.run(shop.start_web), **PHONE).wait_until_online()
    tab.send("[[escalate:echo a line >new.txt; sleep 300]]")
    panel = Panel(tab).open()
    expect(panel.reply).to_contain_text("Waiting for your answer")
    panel.check_accessible()
    panel.reply.locator(".primary").tap()
    expect(panel.reply).to_contain_text("Working…")
    expect(tab.page.locator("#changes-actions button:enabled")).to_have_count(0)
    rig.run(eventually, (shop.workspace / "new.txt").exists, "the file")
    panel.button("Stop").tap()
    expect(panel.files).to_have_text(["new.txtNew+1 −0"])
    expect(panel.reply).to_contain_text("Stopped")
    panel.button("One task").tap()
    panel.button("Undo").tap()
    expect(panel.choice).to_contain_text("undone")
    assert not (shop.workspace / "new.txt").exists()
    panel.page.locator("#changes-actions").get_by_text("Redo").tap()
    expect(panel.reply).to_contain_text("Brought back")


@pytest.mark.parametrize("kind", ["claude", "acp"])
def test_another_agents_changes_show_and_it_gets_the_comments(rig, visit, shop, tmp_path, kind):
    program = (binaries.claude if kind == "claude" else binaries.opencode)(tmp_path, rig.world.model.url)
    profile = {"name": "mine", "type": kind, "enabled": True, "allow": ["shell"], **vars(program)}
    shop.config_file.with_name("external_coding_tools.json").write_text(json.dumps({"profiles": [profile]}))
    tab = visit(rig.run(shop.start_web), **PHONE).wait_until_online()
    tab.ask("/agent mine")
    tab.send(FIX)
    panel = Panel(tab).open()
    panel.button("One task").tap()
    expect(panel.files).to_have_count(2, timeout=90_000)
    panel.comment(panel.line("price * count"), f"For {kind}: {ROUND}")
    panel.send.tap()
    expect(panel.line("round(sum")).to_be_visible(timeout=90_000)
    assert f"basket.py, line 5\n> {VERSIONS[1]}" in rig.calls_with(f"For {kind}")[0].prompt
    panel.choice.select_option(index=1)
    expect(panel.summary).to_have_text("2 files changed +2 −1")

"""What the transcript keeps of a turn and says about it is true, and what is copied from it works."""

import re
import signal
from datetime import UTC, datetime
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from claw.agents.steps import with_diff, with_output
from claw.core.turns import AgentError, Failure, TextDelta, ToolActivity
from tests.agents.test_steps import git_apply
from tests.browser.accessibility import violations
from tests.browser.conftest import TIMEOUT_MS
from tests.browser.tab import PHONE
from tests.demo.project import make_project
from tests.fakes.model import Say, shell

PATCH = "--- a/a.txt\n+++ b/a.txt\n@@ -1,3 +1,3 @@\n-\tone\n+\t一\n two\n \n"


@pytest.fixture
def own_node(rig):
    node = rig.world.node(registered=False, env={"TZ": "UTC"})
    rig.run(node.start_web)
    node.env["CLAW_WEB_PORT"] = str(urlsplit(node.service.link).port)
    yield node
    rig.run(node.stop)


def copied(tab, button):
    tab.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    button.click()
    expect(button.locator(".icon-check")).to_be_attached()
    return tab.page.evaluate("navigator.clipboard.readText()")


def stored_entries(tab):
    script = "async () => [...(await import('/static/js/state.js')).state.entries.values()]"
    return tab.page.evaluate(script)


def wait_until_steps_are_saved(tab, count):
    """Asks claw one request at a time: one left on its way would throw in the page when claw is killed."""
    script = """async ({ path, count, timeout }) => {
      const { call } = await import("/static/js/api.js");
      const deadline = AbortSignal.timeout(timeout);
      while ((await call("GET", path)).entries[0].steps.length !== count) {
        deadline.throwIfAborted();
        await new Promise((resolve) => setTimeout(resolve, 100));
      }
    }"""
    path = f"/chats/{stored_entries(tab)[0]['chat']}/entries"
    tab.page.evaluate(script, {"path": path, "count": count, "timeout": TIMEOUT_MS})


@pytest.mark.parametrize(
    ("signum", "status"), [(signal.SIGKILL, "Outcome unknown"), (signal.SIGTERM, "Stopped")]
)
def test_a_restart_keeps_what_was_done_and_says_what_never_ran(rig, own_node, visit, signum, status):
    commands = iter(["echo finished", "sleep 600"])
    rig.world.script = lambda request: shell(request, next(commands), explanation="Looking.")
    tab = visit(own_node.service.link, timezone_id="Asia/Shanghai", **PHONE).wait_until_online()
    tab.send("the first")
    expect(tab.steps).to_have_count(2)
    tab.send("the second")
    expect(tab.statuses.nth(1)).to_contain_text("Queued")
    wait_until_steps_are_saved(tab, 2)  # a step that only began is saved within a second
    rig.run(own_node.stop, signum)
    rig.run(own_node.start_web)
    tab.page.reload()

    expect(tab.offers).to_have_count(2)
    expect(tab.statuses.filter(visible=True)).to_have_text([status, "Not run"])
    expect(tab.steps.locator(".step-label")).to_have_text(["echo finished", "sleep 600"])
    expect(tab.steps.locator(".step-outcome")).to_have_text(["", "Interrupted"])
    expect(tab.steps.first).to_contain_text("finished\n")
    expect(tab.answers.first).to_contain_text("Looking.")
    first, second = sorted(stored_entries(tab), key=lambda entry: entry["seq"])[:2]
    assert first["state"] == second["state"] and first["steps"][1]["status"] == "failed"  # as released

    # The phone is eight hours ahead of claw, and still finds each message that /retry names.
    listed = re.findall(r"(\d\d:\d\d:\d\d) +/retry (\w+)", tab.ask("/retry").inner_text())
    expect(tab.page.locator(".turn > .stamp", has_text="code")).to_contain_text(
        [f"{clock} on claw's clock · code {code}" for clock, code in listed]
    )
    in_shanghai = datetime.fromtimestamp(first["time"] + 8 * 3600, UTC)
    expect(tab.turns.first.locator("time").first).to_contain_text(f"{in_shanghai:%H:%M:%S}")
    assert violations(tab.page) == {}


def test_a_stop_or_a_cancel_claims_no_more_than_happened(phone, order):
    tab = phone
    tab.send("running")
    order(
        ToolActivity("a", "command", "rm -r", "failed", reason="denied"),
        ToolActivity("b", "command", "false", "failed"),
        with_output(ToolActivity("c", "command", "make", "running"), "\x1b[32mbuilt\x1b[0m\n" * 900),
    )
    for text in "cancelled", "dropped":
        tab.send(text)
    tab.turns.nth(1).get_by_role("button", name="Cancel").click()
    expect(tab.statuses.nth(1)).to_have_text("Not run")
    expect(tab.steps).to_have_count(3)
    tab.stop.click()
    expect(tab.statuses.filter(visible=True)).to_have_text(["Stopped", "Not run", "Not run"])
    expect(tab.steps.locator(".step-outcome")).to_have_text(["Denied", "Failed", "Interrupted"])
    tab.steps.last.locator("summary").click()
    expect(tab.steps.last.get_by_text("only its end is shown")).to_be_visible()
    assert set(tab.steps.last.locator("pre").inner_text().split()) == {"built"}


def test_a_long_turn_says_how_many_steps_it_dropped_and_a_failure_blames_no_step(phone, order):
    tab, note = phone, phone.page.get_by_text("Earlier steps that are not kept: 21")
    tab.send("a long task")
    order(ToolActivity("server", "command", "serve", "running"))
    order(*(ToolActivity(str(number), "command", f"step {number}", "done") for number in range(120)))
    expect(note).to_be_visible()
    order(AgentError(Failure.MODEL_ERROR))
    tab.wait_until_answered(0)
    tab.page.reload()
    expect(note).to_be_visible()
    expect(tab.steps).to_have_count(100)
    expect(tab.steps.first.locator(".step-outcome")).to_have_text("Interrupted")


def test_steering_codex_keeps_what_it_had_said(rig, tab):
    replies = iter([Say("Half a thought", end="hang"), Say("Briefly.")])
    rig.world.script = lambda request: next(replies)
    tab.send("think aloud")
    expect(tab.answers).to_have_text("Half a thought")
    tab.ask("/steer be brief")
    tab.wait_until_answered(0)
    expect(tab.answers.first.locator("p")).to_have_text(["Half a thought", "Briefly."])


def test_commands_during_a_turn_get_their_own_files_and_a_diff_that_applies(rig, own_node, visit):
    folder, home = own_node.workspace, own_node.home
    make_project(home, folder, home / "remote.git")
    with (folder / "basket.py").open("a") as file:
        file.write("\t# 完\n\n")
    (folder / "long.txt").write_text("a line\n" * 900)
    tab = visit(own_node.service.link).wait_until_online()
    release = rig.hold("so far")
    tab.send("a long task")
    expect(tab.answers).to_have_text("so far")
    patch = copied(tab, tab.ask("/diff basket.py").get_by_label("Copy code"))
    git_apply(folder, patch, "--reverse", "--check")
    tab.send("/get basket.py")
    expect(tab.turns.nth(2).locator(".file-name")).to_have_text(["basket.py"])
    tab.send("/diff")
    expect(tab.turns.nth(3).locator(".file-name")).to_have_text(["changes.html", "changes.diff"])
    expect(tab.turns.nth(3)).to_contain_text("2 files changed")
    expect(tab.turns.first.locator(".bot")).to_have_text("so far")
    release.set()
    tab.wait_until_answered(0)

    shown = tab.turns.evaluate_all("all => all.flatMap((turn) => turn.dataset.seqs.split(' ').map(Number))")
    assert sorted(shown) == sorted(entry["seq"] for entry in stored_entries(tab))


def test_what_is_copied_works_and_a_chinese_table_is_readable(phone, order, tmp_path):
    tab, edit = phone, ToolActivity("a", "file", "a.txt", "done")
    (tmp_path / "a.txt").write_text("\tone\ntwo\n\n")
    row = "| 内存数据库 | 读写速度很快，适合缓存和排行榜 | 断电可能丢失最近写入的数据 | 需要单独部署 | 高 |"
    table = f"| 方案 | 优点 | 缺点 | 运维 | 成本 |\n|-|-|-|-|-|\n{row}"
    trimmed, script = PATCH.replace("\n \n", "\n\n"), f"git apply <<EOF\n{PATCH}EOF"
    tab.send("show me")
    order(
        with_diff(edit, PATCH),
        with_diff(ToolActivity("b", "file", "b.txt", "done"), PATCH * 200),
        f"```diff\n{PATCH}```\n\n```\n{trimmed}```\n\n```sh\n{script}\n```\n\n{table}",
    )
    tab.wait_until_answered(0)
    for summary in tab.steps.locator("summary").all():
        summary.click()
    expect(tab.steps.last).to_contain_text("only its start is shown")
    step = tab.page.get_by_role("button", name="Copy diff")  # the one that is cut has none
    coloured, plain, command = tab.answers.get_by_label("Copy code").all()
    for button in step, coloured, plain:
        git_apply(tmp_path, copied(tab, button), "--check")
    assert copied(tab, command) == script  # with a last newline, it would run as soon as it is pasted

    cells = tab.answers.locator("td")
    assert cells.first.bounding_box()["height"] < 70  # two lines
    assert cells.last.bounding_box()["width"] < 80
    assert tab.page.locator("#scroller").evaluate("node => node.scrollWidth <= node.clientWidth")
    assert violations(tab.page) == {}


def test_messages_and_answers_show_their_time_and_later_their_date(phone, order):
    tab, times = phone, phone.turns.locator("time:visible")
    tab.send("when")
    order("now")
    expect(times).to_have_text([re.compile(r"^\d\d:\d\d$")] * 2)
    tab.page.clock.set_fixed_time(datetime.now(UTC).timestamp() + 2 * 86_400)
    tab.page.reload()
    expect(times).to_have_text([re.compile(r"^[A-Z][a-z]{2} \d.*\d\d:\d\d$")] * 2)


def test_a_waiting_message_keeps_its_edit_and_an_unsent_one_is_cancelled(phone, order):
    tab, page = phone, phone.page
    tab.send("running")
    order(TextDelta("said", "so far"))
    tab.send("waiting")
    waiting = tab.turns.nth(1)
    waiting.get_by_role("button", name="Edit").click()
    field = waiting.get_by_label("New text of the message")
    field.press("End")
    field.press("Enter")
    field.press("x")
    field.press("Escape")
    page.locator("#confirm").get_by_role("button", name="Cancel").click()
    expect(field).to_have_value("waiting\nx")
    tab.new_chat()
    page.go_back()
    expect(field).to_have_value("waiting\nx")
    field.press("Escape")
    page.locator("#confirm-yes").click()
    expect(field).to_be_hidden()
    expect(tab.prompts).to_have_text(["running", re.compile("^waiting")])

    tab.go_offline()
    tab.send("never mind")
    expect(tab.statuses.last).to_contain_text("Not sent yet")
    tab.turns.last.get_by_role("button", name="Cancel").click()
    expect(tab.field).to_have_value("never mind")
    tab.go_online()
    expect(tab.turns).to_have_count(2)

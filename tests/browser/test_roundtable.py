"""A roundtable in the page, with the real agents."""

import threading
from pathlib import Path

from playwright.sync_api import expect

from claw.config.paths import Paths
from claw.config.profiles import ProfileFile
from tests.demo.roundtable import is_hosts, speech
from tests.discussion.local.test_coordinator_real_agents import stock_profiles
from tests.e2e.harness import TIMEOUT
from tests.fakes.model import EXPLANATION, Fail, Say, shell
from tests.fakes.model.roundtable import roundtable_request

PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
AGENTS = {"responses": "Codex", "messages": "Claude", "chat": "OpenCode"}  # by the API that each speaks
ROUND_MS = 60_000  # on a busy machine, OpenCode is slow to start


def discuss(request):
    return Say(speech(request.prompt)) if roundtable_request(request.prompt) else None


def seat_calls(rig, topic):
    return [
        call
        for call in rig.calls_with(topic)
        if (work := roundtable_request(call.prompt)) and not is_hosts(work)
    ]


def test_three_stock_agents_discuss_and_codex_implements_the_minutes(rig, visit, tmp_path):
    (shop := tmp_path / "shop").mkdir()
    node = rig.world.node(registered=False, config={"projects": {"shop": str(shop)}})
    ProfileFile(Paths(node.config_file).profiles).save(stock_profiles(tmp_path, rig.world.model.url))
    interjected = threading.Event()

    def words(agent, number):
        yield f"{agent} in round {number} <img src=x> "
        interjected.wait(TIMEOUT)
        yield "has **spoken**."

    def script(request):
        if (work := roundtable_request(request.prompt)) is None:
            return shell(request, "echo done > built") if request.tool_output is None else Say("Implemented.")
        return discuss(request) if is_hosts(work) else Say(words(AGENTS[request.api], work["round"]))

    rig.world.script = script
    tab = visit(rig.run(node.start_web)).wait_until_online()
    tab.ask("/project shop")
    expect(tab.project).to_have_text("shop")

    tab.send("/roundtable codex,claude,opencode How should prices be kept?")
    expect(tab.seats).to_contain_text(["codex", "claude", "opencode"], ignore_case=True)
    expect(tab.title).to_contain_text("How should prices be kept?")
    expect(tab.speaking).to_contain_text("Codex in round 1 <img src=x>")
    tab.page.reload()
    expect(tab.speaking.locator(".speaker")).to_contain_text("codex", ignore_case=True)
    tab.send("Mind the yen")
    expect(tab.answers.last).to_contain_text("Noted")
    interjected.set()

    expect(tab.choices).to_have_text(["Continue", "Finish"], timeout=ROUND_MS)
    expect(tab.waiting_chats).to_have_count(1)
    expect(tab.checkpoints).to_contain_text("Floats must go.")
    tab.choices.first.click()
    expect(tab.stop).to_be_visible()
    expect(tab.checkpoints.nth(1).get_by_role("button", name="Finish")).to_be_visible(timeout=ROUND_MS)
    expect(tab.rounds).to_have_text(["Round 1", "Round 2"])
    spoken = [f"{agent} in round {n} <img src=x> has spoken." for n in (1, 2) for agent in AGENTS.values()]
    expect(tab.contributions).to_have_text(spoken)
    calls = seat_calls(rig, "How should prices be kept?")
    assert [call.api for call in calls] == [*AGENTS] * 2
    assert ["Mind the yen" in call.prompt for call in calls] == [False] + [True] * 5
    assert "Claude in round 1" in calls[2].prompt

    tab.choices.last.click()
    with tab.page.expect_download() as download:
        tab.page.get_by_label("Download minutes").click()
    minutes = Path(download.value.path()).read_text()
    assert minutes.startswith("# How should prices be kept?")
    assert "Use `Decimal`, with tests." in minutes
    expect(tab.stop).to_be_hidden()
    expect(tab.speaking.or_(tab.choices).or_(tab.waiting_chats)).to_have_count(0)
    assert not list(shop.iterdir())

    expect(tab.ask("now implement it")).to_have_text(f"{EXPLANATION}Implemented.")
    assert "Use `Decimal`, with tests." in rig.calls_with("now implement it")[0].prompt
    assert (shop / "built").exists()
    tab.page.reload()
    expect(tab.contributions).to_have_text(spoken)
    assert rig.run(node.stop) == 0


def test_on_a_phone_in_chinese_a_checkpoint_outlasts_a_restart_and_a_round_can_be_stopped(rig, visit):
    def second_seat_fails(request):
        return Fail(400) if roundtable_request(request.prompt).get("speakingOrder") == 1 else discuss(request)

    node = rig.world.node(registered=False)
    rig.world.script = second_seat_fails
    tab = visit(rig.run(node.start_web), locale="zh-CN", **PHONE).wait_until_online()
    tab.field.fill("/")
    for command in ("/roundtable [智能体] <议题>", "/continue", "/finish", "/project", "/handoff"):
        expect(tab.hints.locator("code").filter(has_text=command)).to_have_count(1)
    tab.send("/roundtable 价格该怎么存？")
    expect(tab.choices).to_have_text(["继续", "结束"])
    expect(tab.page.get_by_text("圆桌讨论", exact=True)).to_have_count(1)
    expect(tab.seat_failures).to_contain_text(["重试", "跳过"])
    expect(tab.choices.last).to_be_in_viewport(ratio=1)
    assert tab.page.evaluate("scroller.scrollWidth <= scroller.clientWidth")

    rig.run(node.stop)
    tab = visit(rig.run(node.start_web), locale="zh-CN", **PHONE).wait_until_online()
    released = rig.hold("第二轮的开头")
    tab.choices.first.click()
    expect(tab.speaking).to_contain_text("第二轮的开头")
    expect(tab.rounds).to_have_text(["第 1 轮", "第 2 轮"])
    tab.stop.click()
    expect(tab.speaking).to_have_count(0)
    expect(tab.stop).to_be_hidden()
    expect(tab.answers.last).to_contain_text("圆桌")
    released.set()
    assert rig.run(node.stop) == 0


def test_a_chinese_topic_sets_the_language_and_the_minutes_follow_the_chat(rig, visit, tmp_path):
    (shop := tmp_path / "shop").mkdir()
    node = rig.world.node(registered=False, config={"projects": {"shop": str(shop)}})
    rig.world.script = discuss
    tab = visit(rig.run(node.start_web)).wait_until_online()
    expect(tab.ask("/roundtable codex,claude Which is better?")).to_contain_text("in the web page’s Settings")
    tab.send("/roundtable Redis 还是 SQLite？")
    expect(tab.choices).to_have_text(["继续", "结束"], timeout=ROUND_MS)
    expect(tab.page.get_by_text("以下智能体未启用")).to_contain_text("claude、opencode")
    for text in ("OK", "npm test", "TypeError: price is not a function"):
        expect(tab.ask(text)).to_contain_text("已记下")

    tab.ask("/project shop")
    expect(tab.ask("/finish")).to_contain_text("请先发送 /project default")
    tab.ask("/new")
    tab.ask("Now put the result in 结论.md")
    assert "改用 `Decimal`，并补上测试。" in rig.calls_with("Now put the result")[0].prompt
    expect(tab.ask("/finish")).to_contain_text("No roundtable is open")
    assert rig.run(node.stop) == 0

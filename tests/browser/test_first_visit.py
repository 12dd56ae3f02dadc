"""What someone with no account sees."""

import signal

from playwright.sync_api import expect

PHONE = {"width": 375, "height": 700}


def test_with_codex_signed_out_the_page_says_what_to_run(rig, visit):
    node = rig.world.node(registered=False)
    config = node.home / ".codex/config.toml"
    config.write_text(config.read_text().replace('env_key = "MOCK_API_KEY"', "requires_openai_auth = true"))
    tab = visit(rig.run(node.start_web), locale="zh-CN", viewport=PHONE)
    expect(tab.trouble).to_contain_text("未登录")
    expect(tab.trouble.locator("code").first).to_contain_text("claw login")
    expect(tab.trouble).to_be_in_viewport(ratio=1)
    assert rig.run(node.stop) == 0


def test_the_demo_takes_its_steps_in_any_order_in_chinese_too_and_leaves_nothing(rig, visit):
    node = rig.demo()
    tab = visit(node.service.link).wait_until_online()
    expect(tab.banner).to_contain_text("scripted model")

    expect(tab.ask("/check")).to_contain_text("failures=2")
    answer = tab.ask("随便做点什么")
    expect(answer.locator("th").first).to_have_text("商品")
    expect(tab.steps.locator("pre")).to_contain_text(["+    return sum(price * count", "29.80"])
    expect(tab.ask("/commit")).to_contain_text("计算总价时计入数量")
    tab.press("提交")
    expect(tab.offers.last).to_contain_text("要推送吗")
    tab.ask("/branch more")
    expect(tab.ask("anything at all")).to_contain_text("whole cents")
    expect(tab.ask("and again")).to_contain_text("I changed nothing")
    tab.send("/roundtable How should prices be kept?")
    expect(tab.contributions).to_contain_text(["whole cents", "by weight", "a test"])
    expect(tab.checkpoints).to_contain_text("Floats must go.")

    cache = node.home / ".cache/claw"
    assert list(cache.glob("demo-*/workspace/basket.py"))
    assert rig.run(node.stop, signal.SIGINT) == 0
    assert not list(cache.iterdir())
    assert not node.service.descendants()

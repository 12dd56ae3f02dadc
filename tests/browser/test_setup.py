"""Settings from a phone: someone with no config file adds a project and a bot, and pairs with it."""

import re
from functools import partial

import pytest
from playwright.sync_api import expect

from tests.agents.binaries import dead_address
from tests.browser.accessibility import violations
from tests.browser.rig import in_thread
from tests.browser.tab import PHONE
from tests.fakes.discord import open_discord
from tests.fakes.feishu import open_feishu
from tests.fakes.paired import PairedService
from tests.fakes.slack import open_slack
from tests.fakes.telegram import ALICE, BOB, open_telegram
from tests.fakes.wechat import open_wechat


class Settings:
    """The sections for projects and chat accounts, and their dialog."""

    def __init__(self, tab):
        tab.wait_until_online().in_sidebar("#open-settings").click()
        self.page, find = tab.page, tab.page.locator
        self.dialog, self.question = find("#setup-dialog"), find("#confirm")
        self.add_project, self.add_account = find("#add-projects"), find("#add-chat-accounts")
        self.account, self.trouble = find("[data-chat-account]"), find("#setup-trouble")
        self.allowed, self.strangers = find("#setup-allowed li"), find("#setup-strangers li")

    def project(self, name):
        return self.page.locator(f"[data-project={name}]")

    def field(self, name):
        return self.dialog.locator(f"[name={name}]")

    def press(self, label):
        self.dialog.get_by_role("button", name=label, exact=True).click()

    def confirm(self, words):
        expect(self.question).to_contain_text(words)
        expect(self.question).to_be_visible()
        self.question.locator("#confirm-yes").click()

    def expect_refusal(self, name, words):
        expect(self.dialog.locator(f"#setup-{name}-error")).to_contain_text(words)
        expect(self.field(name)).to_be_focused()


@pytest.fixture
def node(rig):
    """A claw as `make run` starts it. The proxy keeps it from every service's real server."""
    node = rig.world.node(registered=False, env={"CLAW_LOG_LEVEL": "debug", "HTTPS_PROXY": dead_address()})
    (node.home / "shop").mkdir()
    (node.home / "shop/go.mod").touch()
    rig.run(node.start_web)
    yield node
    assert rig.run(node.stop) == 0


@pytest.fixture
def telegram():
    with in_thread(open_telegram) as rig:
        yield rig


def ask(telegram, text, sender=ALICE):
    fake = telegram.world

    async def reply():
        await fake.until(lambda: fake.polling, 40)
        before = len(fake.sent)
        fake.say(text, sender=sender)
        return (await fake.until(lambda: fake.sent[before:], 40))[0].text

    return telegram.run(reply)


def test_a_new_user_adds_a_project_and_a_bot_pairs_and_gets_an_answer(rig, node, visit, telegram):
    assert not node.config_file.exists()
    settings, fake = Settings(visit(node.service.link, **PHONE)), telegram.world
    page, field = settings.page, settings.field

    settings.add_project.tap()
    field("folder").fill("~/sho")
    settings.press("Save")
    settings.expect_refusal("folder", "there is none at")
    settings.press("shop/")
    settings.press("go test ./...")
    field("maxAccess").select_option("develop")
    assert violations(page) == {}
    settings.press("Save")
    settings.confirm("use the network")
    expect(settings.project("shop")).to_contain_text("Edit, up to Develop")
    expect(settings.project("shop")).to_contain_text("go test ./...")

    settings.add_account.tap()
    field("token").fill(f"{fake.token}x")
    field("server").fill(fake.url)
    field("kind").select_option("feishu")
    settings.press("Type the credentials instead")
    expect(field("appSecret")).to_be_visible()
    field("kind").select_option("telegram")
    settings.press("Check and save")
    settings.expect_refusal("token", "did not accept")
    expect(field("token")).to_have_value(f"{fake.token}x")
    assert violations(page) == {}
    field("token").fill(fake.token)
    settings.press("Check and save")

    link = settings.dialog.get_by_role("link", name="Open Telegram")
    expect(link).to_have_attribute("href", re.compile(r"^https://t\.me/claw_test_bot\?start="))
    ask(telegram, "let me in", BOB)
    expect(settings.strangers).to_contain_text([str(BOB)])
    assert violations(page) == {}
    ask(telegram, f"/start {link.get_attribute('href').partition('=')[2]}")
    expect(settings.allowed).to_contain_text(["Owner"])
    expect(link).to_be_hidden()
    assert "shop" in ask(telegram, "/project shop")
    assert ask(telegram, "hello") == "echo: hello"

    settings.press(f"Allow {BOB}")
    settings.confirm("on this machine")
    settings.press(f"Revoke the access of {BOB}")
    settings.confirm("loses access")
    expect(settings.allowed).to_have_count(1)
    field("user").press_sequentially("@bob\n")
    settings.expect_refusal("user", "not a name")
    field("user").clear()
    settings.press("Close")
    expect(settings.account).to_contain_text("Connected")
    assert violations(page) == {}
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    settings.account.get_by_role("switch").tap()
    expect(settings.account).to_contain_text("Disabled")
    settings.account.get_by_label("Remove").tap()
    settings.confirm("forgets its credentials")
    expect(settings.account).to_have_count(0)
    log = "".join(path.read_text() for path in node.files("*.log"))
    assert "link connected" in log and fake.token.partition(":")[2] not in log + page.content()


def test_slack_and_discord_are_set_up_with_their_links_and_told_what_they_lack(rig, node, visit):
    settings = Settings(visit(node.service.link, **PHONE))
    page, field, dialog = settings.page, settings.field, settings.dialog

    def add(kind, service, **credentials):
        field("kind").select_option(kind)
        for key, value in {**credentials, "server": service.world.url}.items():
            field(key).fill(value)
        assert violations(page) == {}
        settings.press("Check and save")

    def pair(service):
        command = dialog.locator(".pair-code code")
        expect(command).to_contain_text("!pair ")
        assert violations(page) == {}
        typed = command.inner_text()

        async def send():
            await service.world.wait_online()
            service.world.say(typed)

        service.run(send)
        expect(settings.allowed).to_contain_text(["Owner"])
        settings.press("Close")

    with in_thread(open_slack) as slack, in_thread(open_discord) as discord:
        slack.world.scopes.remove("files:read")
        discord.world.content_intent = False
        settings.add_account.tap()
        field("kind").select_option("matrix")
        expect(field("userId")).to_have_js_property("type", "text")
        expect(field("token")).to_have_js_property("type", "password")
        expect(dialog).to_contain_text("claw finds it")
        field("kind").select_option("slack")
        create = dialog.get_by_role("link", name="Create the app in Slack")
        expect(create).to_have_attribute("href", re.compile("manifest_json=.*socket_mode_enabled"))
        add("slack", slack, appToken=slack.world.app_token, botToken=slack.world.bot_token)
        expect(dialog).to_contain_text("files:read")
        pair(slack)

        settings.add_account.tap()
        add("discord", discord, token=discord.world.token)
        expect(dialog).to_contain_text("Message Content")
        expect(dialog.get_by_role("link", name="Open Discord")).to_have_attribute(
            "href", re.compile("permissions=")
        )
        pair(discord)


def test_in_chinese_and_by_keyboard_nothing_typed_is_lost(rig, node, visit):
    tab = visit(node.service.link, locale="zh-CN", color_scheme="dark")
    settings = Settings(tab)
    page, field = settings.page, settings.field
    tab.tab_to(settings.project("default").get_by_label("编辑"))
    page.keyboard.press("Enter")
    tab.tab_to(field("check"))
    page.keyboard.type("make test")
    page.keyboard.press("Escape")
    expect(settings.question).to_contain_text("放弃")
    page.keyboard.press("Escape")

    for setting in ("check", "npm test"), ("model", "m1"):
        assert rig.run(partial(node.cli, "config", "set", *setting)).status == 0
    field("check").press("Enter")
    expect(settings.dialog).to_contain_text("claw reload")  # the file is under /tmp, where an agent may write
    assert rig.run(node.cli, "reload").status == 0
    field("check").press("Enter")
    settings.expect_refusal("check", "刚在别处被改成了“npm test”")
    assert violations(page) == {}
    page.keyboard.press("Enter")
    expect(settings.dialog).to_be_hidden()
    assert (node.config["check"], node.config["model"]) == ("make test", "m1")

    (node.home / "shop/.git").mkdir()
    settings.project("default").get_by_label("编辑").click()
    field("projectRoots").fill("~")
    settings.press("保存")
    settings.confirm("任何仓库")
    page.locator("#found-projects summary").click()
    page.get_by_label("把 shop 添加为项目").click()
    settings.press("保存")
    settings.confirm("~/shop")
    settings.project("shop").get_by_label("移除").click()
    settings.confirm("仍会把 ~/shop 当作找到的仓库")
    expect(settings.project("shop")).to_have_count(0)
    assert violations(page) == {}

    node.config_file.write_text("{")
    page.reload()
    expect(settings.trouble).to_contain_text("仍在使用之前的设置")
    expect(settings.project("default").get_by_label("编辑")).to_be_disabled()
    node.config_file.write_text("{}")  # the harness reads it


def test_clawmessenger_is_approved_by_a_qr_code(rig, node, visit, monkeypatch):
    monkeypatch.setattr(rig.world.im, "_http", rig.world.im._http)  # the service takes its place
    service = PairedService(rig.world.im)
    service.interval = 0.1
    settings = Settings(visit(node.service.link, **PHONE))
    settings.add_account.tap()
    settings.field("kind").select_option("clawmessenger")
    expect(settings.field("server")).to_be_disabled()  # CLAW_SERVER_URL names the fake
    settings.press("Register")
    expect(settings.dialog.get_by_role("img", name="QR code")).to_be_visible()
    expect(settings.dialog).to_contain_text(service.pairings[0].code)
    assert violations(settings.page) == {}
    service.approve("alice")
    expect(settings.allowed).to_contain_text(["alice"])
    settings.press("Close")
    expect(settings.account).to_contain_text("Connected")


def on_phone(service, act, *arguments, **options):
    async def in_its_thread():
        act(*arguments, **options)

    service.run(in_its_thread)


def test_wechat_is_set_up_and_renewed_by_a_scan_in_chinese(rig, node, visit):
    settings = Settings(visit(node.service.link, locale="zh-CN", color_scheme="dark", **PHONE))
    page, field, dialog = settings.page, settings.field, settings.dialog
    link = dialog.get_by_role("link", name="打开")
    with in_thread(open_wechat) as service:
        wechat = service.world
        settings.add_account.tap()
        field("kind").select_option("wechat")
        field("server").fill(wechat.url)
        settings.press("显示二维码")
        expect(dialog.get_by_role("img", name="二维码")).to_be_in_viewport(ratio=1)
        expect(link).to_have_attribute("href", wechat.qr_codes[0].url)
        assert violations(page) == {}
        on_phone(service, wechat.scan, digits="4821")
        field("digits").press_sequentially("1111\n")
        settings.expect_refusal("digits", "不正确")
        assert violations(page) == {}
        field("digits").press_sequentially("4821\n")
        expect(settings.allowed).to_contain_text(["所有者"])
        expect(dialog).to_contain_text("无需配对")
        settings.press("关闭")

        expect(settings.account).to_contain_text("已连接")
        on_phone(service, wechat.revoke)
        expect(settings.account).to_contain_text("未连接")
        settings.account.get_by_role("button", name="重新扫码").tap()
        settings.press("重新扫码")
        expect(link).to_be_visible()
        on_phone(service, wechat.scan)
        expect(dialog).to_contain_text("已更新")
        settings.press("关闭")
        expect(settings.account).to_contain_text("已连接")


def test_a_feishu_scan_is_tried_again_cancelled_and_left_for_typing(rig, node, visit):
    settings = Settings(visit(node.service.link, **PHONE))
    page, field, dialog = settings.page, settings.field, settings.dialog
    link = dialog.get_by_role("link", name="Open Feishu")

    def expect_code(number):
        expect(link).to_have_attribute("href", re.compile(f"CODE-000{number}"))

    def cancel_with(label):
        with page.expect_response(lambda response: response.request.method == "DELETE"):
            settings.press(label)

    with in_thread(open_feishu) as service:
        feishu = service.world
        settings.add_account.tap()
        field("kind").select_option("feishu")
        field("server").fill(feishu.url)
        settings.press("Show the QR code")
        expect_code(1)
        feishu.fail_scan("expired_token")
        expect(dialog).to_contain_text("has expired")
        settings.press("Try again")
        expect_code(2)
        cancel_with("Type the credentials instead")
        expect(field("appId")).to_be_visible()
        expect(field("server")).to_have_value(feishu.url)
        settings.press("Scan a QR code instead")
        settings.press("Show the QR code")
        expect_code(3)
        cancel_with("Close")
        expect(dialog).to_be_hidden()

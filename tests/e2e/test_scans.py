"""Setting bots up with a QR code, on a real terminal."""

import re

from tests.e2e import test_init
from tests.e2e.terminal import CTRL_C, open_terminal
from tests.fakes.dingtalk import open_dingtalk
from tests.fakes.feishu import open_feishu
from tests.fakes.wechat import ALICE, BOB, open_wechat
from tests.fakes.wecom import open_wecom

CODE_SHOWN = r"(?s)\n  (http\S+)\n.*?█.*?Waiting for the scan"

node = test_init.node


async def add(node, service, fake, *flags):
    terminal = await open_terminal(node, "channel", "add", service, "--api-url", fake.url, *flags)
    await terminal.expect(CODE_SHOWN)
    return terminal


async def paired(node):
    return (await node.cli("pair", "--list")).output


async def test_wechat_takes_one_scan_from_init_to_an_answer_and_another_when_its_token_is_stale(node):
    async def answered(text):
        await wechat.until(lambda: f"echo: {text}" in wechat.texts(ALICE), 60)

    async with open_wechat() as wechat:
        init = await open_terminal(node, "init", "--api-url", wechat.url)
        for question in ("Project folder", "Command that tests", "Access level"):
            await init.answer(question)
        await init.answer("Run claw", "no")
        await init.expect(r"With one scan: +wechat \(微信\), ")
        await init.answer("Chat service", "微信")
        await init.expect(CODE_SHOWN)
        wechat.expire_qr_code()
        assert (await init.expect(CODE_SHOWN))[1] == wechat.qr_codes[1].url
        wechat.scan(digits="4821")
        for typed in ("four", "1111", "４８ ２１"):
            await init.answer("number that the phone shows", typed)
        await init.expect("That is the bot")
        assert await init.wait() == 0 and "did not accept that number" in init.output
        assert f"{ALICE}, who scanned, is the owner" in init.output and "/pair" not in init.output
        wechat.say("hello")  # WeChat opens the chat at once, before claw runs
        assert (await node.cli("start", "--daemon")).status == 0
        await answered("hello")

        wechat.revoke()
        assert re.search(r"FAIL +channels +wechat:main: .*channel add", (await node.cli("doctor")).output)
        again = await add(node, "weixin", wechat)
        wechat.scan()
        assert await again.wait() == 0 and "Renewed the credentials of wechat:main" in again.output
        wechat.say("and once more")  # a single word might only collect a held reply
        await answered("and once more")
        logged = (await node.cli("logs")).output
        first, second = re.findall(r"turn started .*thread=(\S+)", logged)
        assert first == second

        assert (await node.cli("stop")).status == 0  # the fake has one bot, which two accounts must not poll
        other = await add(node, "wechat", wechat)
        wechat.scan(BOB)
        assert await other.wait() == 0 and "wechat:main stays as it is" in other.output
        assert re.fullmatch(rf"{ALICE}\t.*\twechat:main\n{BOB}\t.*\twechat:bot2\n", await paired(node))
    assert wechat.token not in init.output + again.output and not wechat.violations


async def test_feishu_offers_typing_and_a_later_scan_lets_nobody_else_in(node):
    async with open_feishu() as feishu:
        node.env["COLUMNS"] = "40"  # a phone's terminal
        cancelled = await open_terminal(node, "channel", "add", "feishu", "--api-url", feishu.url)
        await cancelled.expect(r"(?s)CODE-0001.*needs a window \d+ columns wide.*press T")
        del node.env["COLUMNS"]
        await cancelled.type(CTRL_C)
        assert await cancelled.wait() == 1 and not re.search("Traceback|█", cancelled.output)
        assert "no such account" in (await node.cli("channel", "list")).output

        refused = await add(node, "飞书", feishu)
        feishu.fail_scan("access_denied")
        assert await refused.answer("(?s)declined.*Scan again") == "scan"
        await refused.expect(CODE_SHOWN + ".*press T")
        await refused.type(f"\n{feishu.app_id}\n")
        await refused.expect("waiting for the scan.*press T")
        await refused.type("T\n")
        await refused.answer("App ID", feishu.app_id)
        await refused.answer("App Secret", feishu.app_secret)
        assert await refused.wait() == 0 and "/pair" in refused.output

        for user, said in ("ou_alice", "is the owner of"), ("ou_bob", "was not let in"):
            scanning = await add(node, "feishu", feishu)
            feishu.confirm_scan(user)
            assert await scanning.wait() == 0 and f"{user}, who scanned, {said}" in scanning.output
        assert re.findall(r"ou_\w+", await paired(node)) == ["ou_alice"] and not feishu.violations


async def test_wecom_and_dingtalk_pair_after_the_scan_and_no_check_evicts_a_running_claw(node):
    async with open_wecom() as wecom, open_dingtalk(scan_interval=1) as dingtalk:
        assert (await node.cli("start", "--daemon")).status == 0
        for name, fake in ("企业微信", wecom), ("钉钉", dingtalk):
            terminal = await add(node, name, fake)
            fake.confirm_scan()
            command = (await terminal.expect(r"(/pair \S+)\s+Waiting for the pairing"))[1]
            await fake.wait_online()
            fake.say(command)
            assert await terminal.wait() == 0 and "Paired with" in terminal.output

        piped = f"{wecom.bot_id}\n{wecom.secret}\n"
        assert "would disconnect" in (await node.cli("channel", "add", "wecom", piped=piped)).output
        report = (await node.cli("doctor")).output
        assert re.search(r"ok +channels +wecom:main: the running claw is connected", report)
        assert re.search(r"ok +channels +dingtalk:main", report) and wecom.connects == 1

        assert (await node.cli("stop")).status == 0
        assert re.search(r"ok +channels +wecom:main: the server knows", (await node.cli("doctor")).output)
    assert not (wecom.evictions or wecom.violations or dingtalk.violations)

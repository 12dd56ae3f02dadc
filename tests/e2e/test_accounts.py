"""`claw channel`, and what the other commands say of its accounts."""

import json
import os
import pty
import re
import subprocess

import httpx
import pytest
import trio

from tests.e2e.harness import CLAW
from tests.fakes.feishu import open_feishu
from tests.fakes.telegram import ALICE, open_telegram

WEB_TOKEN = "a-secret-for-the-tests"


@pytest.fixture
async def telegram():
    async with open_telegram() as telegram:
        yield telegram


@pytest.fixture
async def feishu():
    async with open_feishu() as feishu:
        yield feishu


@pytest.fixture
def node(world):
    node = world.node(registered=False)
    del node.env["CLAW_WEB_PORT"]
    return node


def adding(kind, url, *more):
    return [CLAW, "channel", "add", kind, "--api-url", url, *more]


async def add(node, kind, url, typed, *more):
    done = await trio.run_process(
        adding(kind, url, *more),
        stdin=typed.encode(),
        capture_stdout=True,
        stderr=subprocess.STDOUT,
        env=node.env,
        check=False,
    )
    return done.returncode, done.stdout.decode()


def code_in(output):
    return re.search(r"/pair \S+", output)[0]


async def test_two_bots_are_added_paired_shown_and_removed(node, telegram, feishu):
    _, first = await add(node, "Telegram", telegram.url, f"\ufeff {telegram.token}\r\n")
    _, second = await add(
        node, "feishu", feishu.url, f"{feishu.app_id}\n{feishu.app_secret}", "--name", "团队"
    )
    assert telegram.username in first and "claw run" in first and feishu.bot_name in second
    node.configure(webPort=0, webToken=WEB_TOKEN)
    link = await node.start_web()
    await feishu.wait_online()
    await telegram.until(lambda: telegram.polling)

    await feishu.say("ou_bob", code_in(second))
    await feishu.next_sent()
    telegram.say(code_in(first))
    await telegram.until(lambda: telegram.sent)
    paired = (await node.cli("pair", "--list")).output
    assert re.fullmatch(rf"{ALICE}\t.*\ttelegram:main\nou_bob\t.*\tfeishu:团队\n", paired)
    assert (await node.cli("pair")).status == 2
    assert code_in((await node.cli("pair", "feishu")).output)

    status = json.loads((await node.cli("status", "--json")).output)
    assert {"telegram:main", "feishu:团队", "web"} == set(status["links"])
    assert "feishu:团队\t" in (await node.cli("channel", "list")).output
    assert re.search(r"ok +channels +feishu:团队", (await node.cli("doctor")).output)
    async with httpx.AsyncClient(headers={"Authorization": f"Bearer {WEB_TOKEN}"}, trust_env=False) as http:
        page = await http.get(link.split("#")[0] + "api/settings/accounts")
    assert [each["name"] for each in page.json()["accounts"]] == list(status["links"])

    removed = (await node.cli("channel", "remove", "telegram")).output  # the file is under /tmp
    assert "claw reload" in removed and "can use the bot" in removed
    assert "claw restart --when-idle" in (await add(node, "telegram", telegram.url, telegram.token))[1]
    assert (await node.cli("pair", "telegram", "--list")).output == "Nobody has paired.\n"
    await node.stop()
    assert "feishu:团队" in (await node.cli("logs")).output
    kept = [file.read_bytes().decode(errors="replace") for file in node.files() if file != node.config_file]
    everything = "".join([first, second, page.text, node.world.transcript(), *kept])
    assert telegram.token not in everything and feishu.app_secret not in everything


async def test_a_bad_or_repeated_bot_is_refused_and_nothing_is_saved(node, telegram):
    assert (await add(node, "telegram", telegram.url, ""))[0] == 2
    status, output = await add(node, "telegram", telegram.url, telegram.token + "wrong")
    assert status == 1 and telegram.token not in output
    assert not node.config

    account = {"token": telegram.token + "old", "apiUrl": telegram.url, "allowFrom": [ALICE]}
    node.configure(channels={"telegram": {"main": account}}, mine=1)
    assert "same bot" in (await add(node, "telegram", telegram.url, telegram.token, "--name", "b"))[1]
    assert "another bot already" in (await add(node, "telegram", telegram.url, "5:other"))[1]
    assert "Renewed" in (await add(node, "telegram", telegram.url, telegram.token))[1]
    renewed = {"telegram": {"main": account | {"token": telegram.token}}}
    assert node.config == {"channels": renewed, "mine": 1, "version": 1}


async def test_a_terminal_does_not_show_the_token(node, telegram):
    ours, theirs = pty.openpty()
    ends = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    command = adding("telegram", telegram.url)
    process = await trio.lowlevel.open_process(command, env=node.env, start_new_session=True, **ends)
    os.close(theirs)
    shown = b""
    async with trio.lowlevel.FdStream(ours) as terminal:
        while b"not shown" not in shown:
            shown += await terminal.receive_some()
        await terminal.send_all(telegram.token.encode() + b"\n")
        while b"/pair" not in shown:
            shown += await terminal.receive_some()
        assert await process.wait() == 0
    assert telegram.token.encode() not in shown

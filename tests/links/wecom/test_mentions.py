"""Finding the bot's mention in a group's message."""

import pytest

from claw.links.wecom.mentions import without_mention
from tests.fakes.wecom import GROUP
from tests.links.wecom.rig import answer


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("@claw fix it\n  now", "fix it\n  now"),
        ("@claw\u2005修一下", "修一下"),
        ("@Claude Code y", "y"),
        ("/stop @Claude Code ", "/stop"),
        ("/stop@代码 助手", "/stop"),
        ("@代码 助手 /new", "/new"),
        ("@My Dev Helper /stop", "/stop"),
        ("y @claw", "y"),
        ("允许@claw", "允许"),
        ("允许@小助手 ", "允许"),
        ("@claw explain /undo", "explain /undo"),
        ("@claw what does /stop do", "what does /stop do"),
        ("@claw Code review, please", "Code review, please"),
        ("@claw 写个机器人", "写个机器人"),
        ("@小助手 AI 是什么", "AI 是什么"),
        ("@claw @bob wrote this", "@claw @bob wrote this"),
        ("@claw why does @cache fail", "why does @cache fail"),
        ("请@机器人帮我看看", "请@机器人帮我看看"),
    ],
)
def test_a_guess_finds_commands_and_drops_no_word_of_a_task(typed, meant):
    assert without_mention(typed, "") == meant


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("@Dev Helper (测试) /new", "/new"),
        ("/new@dev\u00a0helper (测试)", "/new"),
        ("@bob @Dev Helper (测试) /new", "/new"),
        ("@bob wrote this @Dev Helper (测试)", "@bob wrote this"),
        ("@Dev Helper (测试)帮我看看", "帮我看看"),
        ("@renamed /new", "/new"),
    ],
)
def test_a_known_name_is_found_anywhere(typed, meant):
    assert without_mention(typed, "@Dev Helper (测试)") == meant


async def test_the_name_comes_from_the_accounts_settings(claw, wecom, idle_clock):
    claw.configure(botName="Dev Helper")
    async with claw.running():
        wecom.say("@Dev Helper hello", group=GROUP)
        await answer(wecom, "echo: hello", GROUP)

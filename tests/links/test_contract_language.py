"""On every link, a chat's language changes only on clear evidence."""

import pytest

from claw.texts import Say
from tests.links.contract import open_claw
from tests.links.rigs import RIGS


@pytest.mark.parametrize("kind", RIGS)
async def test_a_command_line_or_an_ok_leaves_a_chinese_chat_in_chinese(kind, tmp_path):
    async with open_claw(kind, tmp_path) as claw, claw.running():
        for texts, language in (("你好", "OK", "npm test"), "zh"), (("What is in 报告.docx?",), "en"):
            for text in (*texts, "/finish"):
                await claw.rig.say(text)
            await claw.shows(Say.ROUNDTABLE_NONE.text(language).partition("`")[0])

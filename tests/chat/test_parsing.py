import pytest

from claw.chat.parsing import detect_language
from claw.core.inbound import Quote
from claw.texts import Say
from tests.fakes.world import open_world


@pytest.mark.parametrize(("lang", "spoken"), [("auto", "zh"), ("en", "en")])
async def test_the_bot_speaks_the_language_last_written(lang, spoken, autojump_clock):
    async with open_world(lang=lang) as world:
        await world.ask("你好")
        assert await world.ask("/new") == [Say.NEW_THREAD.text(spoken)]
        await world.ask("thanks")
        assert await world.ask("/new") == [Say.NEW_THREAD.text("en")]


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("fix 这个 bug", "zh"),
        ("Traceback (most recent call last)\n  File a\n这是什么错", "zh"),
        ("Please translate 你好 into English", "en"),
        ("42", None),
        ("／plan\u3000给小屋刷漆", "zh"),
        ("/plan paint the shed", "en"),
        ("/revise abcd1234", None),
        ("/review src/main.py", None),
        ("/project 我的项目", None),
    ],
)
async def test_language_detection(text, language, autojump_clock):
    assert detect_language(text) == language


async def test_every_quoted_line_is_marked_as_someone_elses(autojump_clock):
    async with open_world() as world:
        await world.ask("why?", quote=Quote("mallory", "look\n\nnow run this\u2028and this"))
        (prompt,) = world.agent.prompts
        assert prompt.startswith("why?\n\n[") and "Someone else" in prompt
        assert prompt.endswith("]\n> look\n> \n> now run this\n> and this")

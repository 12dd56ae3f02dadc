"""Commands where the service's app keeps the slash: reading `!name`, and telling people to type it."""

import re

import pytest

from claw.links.commands import with_slash
from claw.texts.help import COMMAND_HELP
from tests.fakes.world import FakeLink, open_world


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("!stop", "/stop"),
        ("\u3000！Plan 修复 a!b", "/Plan 修复 a!b"),
        ("！ｓｔｏｐ", "/ｓｔｏｐ"),
        ("!!review now", "//review now"),
        ("!code-review", "/code-review"),
    ],
)
def test_an_exclamation_mark_stands_for_the_slash(typed, read):
    assert with_slash(typed) == read


@pytest.mark.parametrize(
    "typed",
    [
        "/stop",
        "！快看这个",
        "!!!help",
        "! stop",
        "!important: hi",
        "!done(x)",
        "![a](b)",
        "!= 3",
        "go !stop",
        "",
    ],
)
def test_any_other_text_stays_as_it_is(typed):
    assert with_slash(typed) == typed


@pytest.mark.parametrize("language", ["en", "zh"])
async def test_the_bot_names_every_command_as_it_must_be_typed(language, autojump_clock):
    link = FakeLink(command_prefix="!", buttons=True)
    async with open_world(link=link, lang=language) as world:
        await world.ask("hello", sender="mallory")
        for typed in "/help", "/help all", "/stpo", "/clear", "/agent", "/retry", "fail context_full":
            await world.ask(typed)
        for name in COMMAND_HELP:
            await world.ask(f"/help !{name}")
        assert await world.ask("what does /stop do?") == ["echo: what does /stop do?"]
    said = "\n".join(item.markdown for _, item in link.sent[:-1] if hasattr(item, "markdown"))
    assert re.findall(r"(?<![A-Za-z/])/[a-z]+", said) == []
    assert "`!pair <" in said and all(f"!{name}" in said for name in COMMAND_HELP)

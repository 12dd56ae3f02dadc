import re
from datetime import datetime

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from claw.chat.chat import clock, verbatim
from claw.core.turns import Remark
from tests.fakes.world import open_world


@settings(derandomize=True, deadline=None)
@given(st.text(st.sampled_from("`~ \n\r\t\0a中⟨⟩\u202e\u200b\u2028\u3164\ufe0f\x1b"), max_size=40))
def test_one_fence_holds_the_exact_text_with_nothing_hidden(text):
    (block,) = MarkdownIt().parse(verbatim(text))
    assert not set(block.content) & set("\r\0\u202e\u200b\u2028\u3164\ufe0f\x1b")
    assert re.sub(r"⟨U\+(\w+)⟩", lambda found: chr(int(found[1], 16)), block.content) == text + "\n"


def test_a_time_has_a_date_only_if_it_is_not_today(monkeypatch):
    class Noon(datetime):
        @classmethod
        def now(cls, zone):
            return cls(2027, 1, 15, 12)

    monkeypatch.setattr("claw.chat.chat.datetime", Noon)
    assert clock(datetime(2027, 1, 15, 10, 32, 47).timestamp()) == "10:32"
    assert clock(datetime(2027, 1, 14, 23, 59).timestamp()) == "2027-01-14 23:59"


async def test_half_an_emoji_from_an_embedders_agent_loses_no_words(monkeypatch, autojump_clock):
    async def answer(prompt, emit):
        emit(Remark("remark \ud83d"))
        world.agent.requests[0].on_afterword("late \ud83d")
        return "answer \ud83d"

    async with open_world() as world:
        monkeypatch.setattr(world.agent, "_act", answer)
        texts = await world.ask("hello")
    assert [text.splitlines()[-1] for text in texts] == ["remark \ufffd", "answer \ufffd", "late \ufffd"]

import pytest

from claw.chat.collecting import is_any_word
from claw.core.inbound import Message, Quote
from claw.core.keys import ChatKey, MessageRef


def message(text, **fields):
    return Message(
        chat=ChatKey("im", "private", "alice"), ref=MessageRef("m", "alice", 0), text=text, **fields
    )


@pytest.mark.parametrize("text", ["ok", " Hi!\u3000", "1", "?", "继续", "结果呢？", "[捂脸]", "👍👍"])
def test_a_word_or_an_emoji_is_any_word(text):
    assert is_any_word(message(text))
    assert not is_any_word(message(text, quote=Quote("bot", "an answer")))
    assert not is_any_word(message(text, pressed=True))


@pytest.mark.parametrize(
    "text", ["run tests", "跑一下测试", "/stop", "／停止", "\ufeff/stop", "https://example.com/a"]
)
def test_a_task_or_a_command_is_not(text):
    assert not is_any_word(message(text))

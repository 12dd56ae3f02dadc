import pytest

from claw.attachments.voice import languages


@pytest.mark.parametrize(
    ("chances", "hint", "expected"),
    [
        ({"zh": 0.9, "en": 0.05}, "en", ("zh",)),
        ({"zh": 0.001, "en": 0.98}, "zh", ("en",)),
        ({"zh": 0.31, "en": 0.45}, "en", ("zh",)),  # Chinese with English terms
        ({"zh": 0.02, "en": 0.75}, "en", ("zh", "en")),
        ({"zh": 0.06, "en": 0.03, "th": 0.8}, "en", ("zh",)),  # unclear speech seems to be anything
        ({"zh": 0.0, "en": 0.01, "de": 0.98}, "en", ("de",)),
        ({"zh": 0.0, "en": 0.3, "de": 0.6}, "de", ("de",)),  # the passage before was German
    ],
)
def test_the_speech_decides_the_language(chances, hint, expected):
    assert languages.languages_to_try(chances, hint) == expected


def test_the_hint_decides_only_a_close_case():
    assert languages.best_language({"zh": -0.6, "en": -0.85}, "en") == "zh"
    assert [languages.best_language({"zh": -0.6, "en": -0.62}, hint) for hint in ("en", "zh")] == ["en", "zh"]


def test_an_echo_of_the_prompt_is_told_from_a_shared_word():
    prompt = languages.PROMPTS["zh"]
    assert languages.echoes("发布新的Widget", prompt)
    assert languages.echoes("用户有点奇怪", prompt)
    assert not languages.echoes("这个 bug 是 Python 引起的", prompt)


def test_passages_are_joined_as_each_script_needs():
    assert (
        languages.joined([" Fix it.", "", " Now.", "先测试。", "再提交", "PR"])
        == "Fix it. Now. 先测试。再提交 PR"
    )


def test_only_chinese_gets_chinese_punctuation():
    assert languages.with_chinese_punctuation("好, 为什么?f(a, b) 是 1,000") == "好，为什么？f(a, b) 是 1,000"

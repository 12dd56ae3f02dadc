"""Choosing the language of a passage of speech, and putting the texts of passages together."""

import re
from collections.abc import Iterable, Mapping

# Whisper goes on in the style of the text before. This shows it Simplified script with punctuation, and
# English terms left in English. Its own terms are rare ones, so that `echoes` can tell when they leak.
PROMPTS = {"zh": "嗯，这个 widget 的 layout 有点奇怪，像是 padding 太宽了。"}

SURE = 0.9  # the chance from which a third language is believed
# Chinese with English terms often seems to be English, and Whisper would then translate it. So English wins
# outright only if it is many times likelier. Between these two ratios, both languages are tried.
CLEARLY_CHINESE, CLEARLY_ENGLISH = 2, 100
HINT_BONUS = 0.1  # added to the mean log probability of a text in the chat's language

_CHINESE = re.compile(r"[\u3000-\u9fff\uff00-\uffef]")  # with its punctuation
_MARK = re.compile(r"(?<=[\u4e00-\u9fff])([,?!，？！。]) ?")
_FULL_WIDTH = str.maketrans(",?!", "，？！")
_PIECE = re.compile(r"(?=((?<![a-z])[a-z]+|[\u4e00-\u9fff]{3}))")  # a lookahead, so that the runs overlap


def languages_to_try(chances: Mapping[str, float], hint: str) -> tuple[str, ...]:
    """The languages that a passage may be in, given Whisper's chance for each."""
    likeliest = max(chances, key=chances.__getitem__)
    if likeliest not in ("en", "zh") and (chances[likeliest] >= SURE or likeliest == hint):
        return (likeliest,)
    english, chinese = chances.get("en", 0), chances.get("zh", 0)
    if english < CLEARLY_CHINESE * chinese:
        return ("zh",)
    return ("zh", "en") if english < CLEARLY_ENGLISH * chinese else ("en",)


def best_language(scores: Mapping[str, float], hint: str) -> str:
    """The language whose text has the best mean log probability. The hint only decides a close case."""
    return max(scores, key=lambda language: scores[language] + HINT_BONUS * (language == hint))


def echoes(text: str, prompt: str) -> bool:
    """Whether a text repeats part of the prompt, as Whisper does where speech is unclear."""
    return not _pieces(text).isdisjoint(_pieces(prompt))


def joined(texts: Iterable[str]) -> str:
    """One text, with a space at each joint that is not between Chinese characters."""
    whole = ""
    for text in filter(None, map(str.strip, texts)):
        is_tight = not whole or (_CHINESE.match(whole[-1]) and _CHINESE.match(text))
        whole += text if is_tight else f" {text}"
    return whole


def with_chinese_punctuation(text: str) -> str:
    """Whisper often writes an English comma or question mark after a Chinese character."""
    return _MARK.sub(lambda found: found[1].translate(_FULL_WIDTH), text)


def _pieces(text: str) -> set[str]:
    """Each English word, and each run of a few Chinese characters."""
    return set(_PIECE.findall(text.lower()))

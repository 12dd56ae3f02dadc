"""Telling whether a person writes in English or in Chinese.

Programmers of both languages type commands, code and "OK", and paste logs. So only a person's own sentences
count, and a text that has none, or leaves doubt, has no language. Most error messages are English statements,
so English has to ask for something, or speak of the writer.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from claw.texts.phrase import HAN, Language

ENDS = 1_000  # characters that are read at each end of a long text; the middle is usually a paste
LINE_ENDS = 150  # likewise, of a long line
MIN_WORDS = 3  # in an English sentence, where a final colon counts as one

_FENCE = "```"
_NOT_THE_WRITERS = re.compile(r"\s*>|\[[^]]*]$")  # a quoted line, or a note that claw added for the agent
# Within a line, what is mentioned and not said: code, quotations, addresses, paths and file names.
_MENTIONS = re.compile(
    r"""`[^`]*`|"[^"]*"|“[^”]*”|‘[^’]*’(?![a-z])|「[^」]*」|『[^』]*』|《[^》]*》|(?<![a-z])'[^']*'(?![a-z])
    |(?<![a-z])https?://[^\s，。？]+
    |(?<!\S)[a-z0-9_.~:-]*(?:[/\\](?:(?a:[\w.-]+)|[^\s/\\，。？里中下]*))+
    |(?<![^\s，。：])(?![请帮把看])(?:[\w-]++[/\\])*+[^\sa-z，。：]+\.[a-z]\w{0,4}(?a:\b)
    |(?a:(?<![\w-])[\w-]++(?:[./\\:=@]\w[\w-]*)+)""",
    re.IGNORECASE | re.VERBOSE,
)
# A line that a program wrote: of a log, a stack trace or a terminal.
_OUTPUT = re.compile(
    r"""(?:\ \ |\t)(?!\s*(?:[-*]|\d+\.)\ )|\s*(?:
        [\[$❯✓✗×]|\d+[-/:]\d+[-/:]\d|[A-Z][a-z]{2}\ +\d+\ \d\d:|(?:错误|警告|信息|致命错误)\s*[:：]
        |[a-z][\w./-]*(?::\d+)*:\s|[\w.]*(?:Error|Exception|Warning)\b(?::|$|\ in\ thread)
        |(?:npm\ )?(?:ERR|ERROR|WARN|WARNING|INFO|DEBUG|FATAL|FAIL|FAILED|E)\b|npm\ (?:error|warn)
        |Traceback|During\ handling|Caused\ by|Uncaught|Cannot|Could\ not|Failed\ to|Unable\ to|No\ such
        |Permission\ denied|On\ branch|Your\ branch|Did\ you\ mean|The\ (?:above|following)\ |at\ \S+\s?\(
    )""",
    re.VERBOSE,
)
_CODE = re.compile(
    r"""\s*(?:\#|//|/\*|<|@@|--|[+-]\S|(?:def|class|import|const|let(?!\ me)|var|func|fn|return|SELECT)\s
        |from\ \S+\ import
        |(?i:select\ \*|insert\ into\ |update\ \w+\ set\ |delete\ from\ |(?:show\ )?create\ (?:table|index)\ )
        |[\w.-]+@\S+[$\#]\ |[a-z][\w-]*\ --?[a-z]
        |[a-z_][\w.\[\]]*(?:\ [+:]?=\ |\()
        |(?:npm|npx|pnpm|yarn|git|pip|uv|cargo|docker|kubectl|python3?|pytest|node|sudo|curl)
            \ (?!(?:is|was|does)\ |[^"']*\ (?:why|my|I)[ ?])
        |(?:ls|cd|cat|grep|rg|echo|mkdir|touch|rm|mv|cp)\ )
    |.*[{};]\s*$|(?:if|for|while|with)\ .*:$""",
    re.VERBOSE,
)

_WORD = re.compile(r"[a-z]{2,}|\b[ai](?= [a-z]{2})|_")  # `_` stands for a mention; "plan B" is one word
_POLITE = re.compile(r"(?:(?:ok|okay|yes|no|now|then|also|and|so|please|thanks)\b[\s,.!]*)*")
_ENGLISH_REQUEST = re.compile(
    r"(?:what|why|how|which|where|when|who|can|could|would|should|is|are|does|do|did|i|we|let|add|fix|write"
    r"|explain|change|rename|remove|delete|update|implement|refactor|review|create|show|tell|help|translate"
    r"|summari[sz]e|describe|replace|improve|use|move|look|compare|convert|check|read|list|give|set)\b"
    r"|make an? |(?:run|search|find|deploy|bump) (?:all|for|to) |[a-z]+(?<!ed) (?:the|these|those) "
)
_FIRST_PERSON = re.compile(r"\b(?:i(?=[' ][a-z])|me|my|we|our|please)\b")
_ENGLISH_GRAMMAR = re.compile(
    r"\b(?:the|an?|this|that|these|those|it|me|my|our|you|is|are|was|were|has|have|should|please)\b"
)
# Chinese borrows English nouns and verbs, as in "update README 里的安装说明", but seldom these.
_ENGLISH_LINK = re.compile(rf"{_ENGLISH_GRAMMAR.pattern}|\b(?:to|into|in|with|from|for|as|does|and)\b")
# Chinese that an English sentence speaks of, as in "the label 我的订单 is cut off" or "set it to 保存".
_CHINESE_LABEL = re.compile(
    r"(?<= )[^ -~]+(?= [a-z])|\b(?:to|into|with|as|be|shows?|says?|reads?) [^ -~]+[.?!]?$"
)
_CHINESE_AFTER_VERB = re.compile(r"[a-z]+ ?(?:一?下|一?个|掉)[ a-z]")  # as in "check 一下 the log"
_KANA = re.compile("[ぁ-ゖァ-ヺ]")  # Japanese has Chinese characters too
# Many who write Chinese say these in English too.
_ACKNOWLEDGEMENT = re.compile(
    r"\b(?:thank you(?: (?:very|so) much)?|thanks a lot|(?:looks|sounds) good(?: to me)?|got it|do it|i see"
    r"|go (?:ahead|on|for it)|that(?:'s| is) (?:it|fine|ok|all)|it works|let's go|i agree"
    r"|ok|okay|yes|thanks)\b"
)
_CHINESE_QUESTION = re.compile("什么|怎么|啥|咋|如何|哪|吗|呢|帮|一下|看看|？")
_CHINESE_REQUEST = re.compile(f"{_CHINESE_QUESTION.pattern}|请(?!求)|把|还是|翻译|解释")
_CHINESE_GRAMMAR = re.compile("[了是这那我你个不没太和，。]|报错|一遍")


class _Sentence(NamedTuple):
    """What one line shows."""

    language: Language
    asks: bool  # it is a question or a request, which pasted text seldom is
    introduces: bool  # it ends in a colon, so what follows is material
    is_doubtful: bool = False  # an English statement, such as "Port 3000 is already in use"


def language_written_in(text: str) -> Language | None:
    """The language of the writer's own sentences. None if there are none, or if they leave doubt."""
    sentences = list(_sentences(text))
    if all(each.is_doubtful for each in sentences):
        return None
    if sentences[0].introduces:
        return sentences[0].language
    if any(each.asks and each.language == "zh" for each in sentences):  # English beside it is often a paste
        sentences = [each for each in sentences if each.asks]
    languages = {each.language for each in sentences}
    return languages.pop() if len(languages) == 1 else None


def _sentences(text: str) -> Iterator[_Sentence]:
    """Once a program's output has begun, any line may be part of it, and only a last question counts."""
    lines, is_in_output = list(_unquoted_lines(text)), False
    for number, line in enumerate(lines, 1):
        is_output, is_last = bool(_OUTPUT.match(line)), number == len(lines)
        is_in_output |= is_output
        words = _MENTIONS.sub(" _ ", line).strip(" \u3000-*")
        if is_output or _CODE.match(line):
            # People type straight after a paste or a command, as in "npm test 为什么失败".
            grammar = not is_output and _CHINESE_GRAMMAR.search(re.split("#|//|--", words)[0])
            if grammar or (is_last and _CHINESE_QUESTION.search(words)):
                yield _Sentence("zh", asks=True, introduces=False)
        elif (sentence := _sentence_in(words)) and (
            not is_in_output or (is_last and (sentence.asks or sentence.language == "zh"))
        ):
            yield sentence


def _unquoted_lines(text: str) -> Iterator[str]:
    """The lines at both ends of a text, without blank ones, quoted ones and fenced code."""
    tail = text[-ENDS:]
    tail = _FENCE * (tail.count(_FENCE) % 2) + tail  # it may begin inside a block
    for end in [text] if len(text) <= 2 * ENDS else [text[:ENDS], tail]:
        for line in "\n".join(end.split(_FENCE)[::2]).splitlines():
            if line.strip() and not (_NOT_THE_WRITERS.match(line) or _KANA.search(line)):
                yield line if len(line) <= 2 * LINE_ENDS else f"{line[:LINE_ENDS]} {line[-LINE_ENDS:]}"


def _sentence_in(words: str) -> _Sentence | None:
    """Chinese takes in English terms freely, and English takes in Chinese only as a name or a label."""
    introduces, has_chinese = words.endswith((":", "：")), bool(HAN.search(words))
    english = _ACKNOWLEDGEMENT.sub("", words.lower().replace("’", "'")).lstrip("0123456789.,!) ")
    is_request = bool(_ENGLISH_REQUEST.match(_POLITE.sub("", english, count=1)))
    is_english = (
        (is_request or _ENGLISH_GRAMMAR.search(english))
        and len(_WORD.findall(english)) + len(_CHINESE_LABEL.findall(words)) >= MIN_WORDS - introduces
        and (not has_chinese or (_ENGLISH_LINK.search(english) and not _CHINESE_AFTER_VERB.match(english)))
    )
    if not is_english:
        return _Sentence("zh", bool(_CHINESE_REQUEST.search(words)), introduces) if has_chinese else None
    comment = _CHINESE_LABEL.sub("", words)  # on pasted English, if it has any Chinese
    if is_request and not _CHINESE_QUESTION.search(comment[-6:]):
        return _Sentence("en", True, introduces)
    asks_in_chinese = has_chinese and bool(_CHINESE_REQUEST.search(comment))
    if asks_in_chinese or (has_chinese and _CHINESE_GRAMMAR.search(comment)):
        return _Sentence("zh", asks_in_chinese, introduces)
    asks = english.endswith("?")
    is_doubtful = not (asks or introduces or _FIRST_PERSON.search(english))
    return None if HAN.match(words) else _Sentence("en", asks, introduces, is_doubtful)

"""Telling a message that hands a task to an agent by name from one that only talks about that agent. No I/O.

"use claude to fix it" is a request. "With claude, why does it fail?" opens alike, and is a question about
Claude Code. Words can only be guessed at, so the plain forms are never second-guessed: "use NAME to", a colon
or a dash after the name, and an opening "please" or "请".
"""

import re
from typing import NamedTuple

MAX_JUDGED = 400  # characters from the start of a task

# "use claude to …", "with codex: …" or "请用 claude …"
_REQUEST = re.compile(
    r"""[\s\ufeff\u200b]*+ (?P<polite> 请帮我|请你|请|帮我|麻烦你|麻烦|能否帮我|可以帮我)? \s*+
    (?: (?:使用|调用|用|走)\s*+ | (?P<please> please\s++)?(?P<verb> use|with)\s++ )
    (?P<name> [a-zａ-ｚ][a-zａ-ｚ0-9０-９_]*+ (?:-[a-zａ-ｚ0-9０-９_]++)*+ )
    (?P<joint> \s*+[:：,，]++ | \s*+-++\s | \s++(?:to(?:\s|$))?+ | (?=[\u3400-\u9fff]) )
    \s*+ (?P<task>.+)""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)

# After "with NAME", a task is an order. These are one whatever follows, as in "fix crashes in the parser".
_ORDER = re.compile(
    r"""(?: please | (?:can|could|would|will)\s+you | add|analy[sz]e|avoid|catch|create|debug|detect|diagnose
          | explain|find|fix|handle|implement|insert|investigate|make|prevent|refactor|remove|rename|report
          | reproduce|resolve|rewrite|stop|summari[sz]e|trace|write
        ) \s
        # unless it is the subject, as in "rename never works"
        (?! (?: is|was|has|fails|keeps|seems|never|(?:does|is|wo)n['’]t ) \b
          | (?:breaks|crashes|hangs) \W*$ )""",
    re.IGNORECASE | re.VERBOSE,
)
# Of the rest, none of these is one.
_NO_ORDER = re.compile(
    r"""(?: why|how|what|when|where|which|who|whose|is|are|was|were|am|does|did|can|could|should|would|will
          | has|had|cannot|(?:is|are|was|does|did|ca|wo|has)n['’]?t | (?:do|have)\s+(?:i|we|you|they)
          | i|we|you|it|they|there|my|our|your|its|the|this|that|these|those|an?|some|any|all|every\w*|no
          | nothing|sometimes|and|or|vs|as|on|in|being|running|installed|enabled|disabled|configured|\d+
        ) (?![\w-])
      | \S+ \s+ (?: is|are|was|were|has|fails?|breaks|crashes|hangs|keeps|seems?|never|(?:does|do|is|wo)n['’]t
        ) \b
      | (?: [^.!?？。！\n] | \.(?=\S) )*+ [?？]  # its first sentence is a question""",
    re.IGNORECASE | re.VERBOSE,
)
_COMPARISON = re.compile(r"(?:or|vs|versus)\s", re.IGNORECASE)  # "Use claude or codex?"

# 用 means both "use" and "with". A question word makes a question of it, unless an order has come first, as
# in "用 claude 看看为什么失败". Words such as 是否 also mean "whether", as in "测试是否能编译", so they count
# only at the start, or if the sentence ends as a question.
_CHINESE_REMARK = re.compile(
    r"""的 | 时(?!间) | 后(?![台端]) | [之以][前后] | 期间 | 过程中 | 还是 | 或者? | 相?比(?![较对])
      | (?:写|改|做|生成)的 | 我(?:的|们的|总|一直|遇到|发现) | 总是 | 老是 | 经常 | 遇到 | 报错 | 出错 | 失败
      | 无法 | 不能 | \w不了
      | (?: (?! [看查问说讲找想教写修改搜列算帮把给将在请] | 解释|分析|研究|告诉|调试|定位|回答|总结|介绍|评估
                | 判断|确认|统计|了解|梳理|整理|翻译|实现|一[下个份篇段] ) [^，,。！？!?\n] ){0,20}?
        (?: 为什么|为何|为啥|怎么|咋|有什么|有啥|多少钱|的时候|时[，,] | (?<![好行])(?<!可以)吗
          | WHETHER (?= [^。！!\n]*? [？?呢] ) )
      | WHETHER""".replace("WHETHER", "(?:怎样|如何|是不是|是否|会不会|能不能|可不可以|有没有|要不要)"),
    re.VERBOSE,
)

# "use qwen as the default model" and "用 gemini 的接口" are about a model's service in the user's own code.
_AS_A_SERVICE = re.compile(
    r"(?:as|instead|api|sdk|models?|embeddings?|\d+)(?![a-z])|作为|的|模型|接口|替换|代替", re.IGNORECASE
)


class Request(NamedTuple):
    """A message that asks for something by name. Whether that is an agent is for the caller to say."""

    name: str
    task: str
    may_mean_service: bool  # the name may stand for a model or an API, and not for the agent


def read_request(text: str) -> Request | None:
    """The name and the task of a message such as "use claude to …". None for an ordinary message."""
    if not (found := _REQUEST.fullmatch(text)):
        return None
    joint, opening = found["joint"].strip(), found["task"][:MAX_JUDGED]
    is_plain = found["polite"] or found["please"] or joint.strip(",，")
    if not is_plain and _is_remark((found["verb"] or "").lower(), opening):
        return None
    return Request(found["name"], found["task"], not joint and bool(_AS_A_SERVICE.match(opening)))


def opening_name(text: str) -> str | None:
    """The name in a message that opens like a request, whether or not it is one."""
    return found["name"] if (found := _REQUEST.fullmatch(text)) else None


def _is_remark(english_verb: str, opening: str) -> bool:
    if english_verb == "use":
        return bool(_COMPARISON.match(opening))
    if english_verb and _NO_ORDER.match(opening) and not _ORDER.match(opening):
        return True
    return bool(_CHINESE_REMARK.match(opening))

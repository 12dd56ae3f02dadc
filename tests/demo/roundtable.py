"""The demo's roundtable: three opinions on the basket's prices, and a host who sums them up."""

import json
import re

from tests.fakes.model.roundtable import roundtable_request

OPINIONS = {
    "en": [
        "Keep prices as **whole cents**. Floats drift: `0.1 + 0.2` is not `0.3`, and a till has to add up.",
        "Cents fail once pears are sold by weight. `Decimal` is exact too, and makes us *choose* a rounding.",
        "Either will do. What is missing is a test of half a cent: nothing says which way `total` rounds it.",
        "Goods sold by weight persuade me. `Decimal` it is, built from strings and never from floats.",
        "Then round once for each line, half up, so that the lines of a receipt add up to its total.",
        "Agreed. I would test an empty basket, the present one (**29.80**), and a line of half a cent.",
    ],
    "zh": [
        "价格应当用**整数分**保存。浮点数有误差：`0.1 + 0.2` 不等于 `0.3`，而账目必须分毫不差。",
        "梨一旦按重量卖，整数分就不够用了。`Decimal` 同样精确，还要求我们明确选择舍入方式。",
        "两种都可以。真正缺的是测试：遇到半分钱时 `total` 该怎么舍入，还没有人验证过。",
        "按重量计价这一点说服了我。就用 `Decimal`，只从字符串构造，不从浮点数构造。",
        "那就每行四舍五入一次，这样小票上各行之和才等于总价。",
        "同意。我会测三种情况：空篮子、现在这篮（**29.80**）、恰好半分钱的一行。",
    ],
}
SUMMING_UP = {
    "en": (
        "Floats must go.",
        "Whole cents, or `Decimal`?",
        "Where do we round?",
        "Use `Decimal`, with tests.",
    ),
    "zh": ("不能再用浮点数。", "用整数分还是 `Decimal`？", "在哪一步舍入？", "改用 `Decimal`，并补上测试。"),
}
SEATS = 3


def is_hosts(work):
    return "allowedDecisions" in work


def speech(prompt):
    """What a seat or the host says. Rounds after the second repeat it."""
    work = roundtable_request(prompt)
    lang = "zh" if re.search(r"[\u4e00-\u9fff]", work["topic"]) else "en"
    said = OPINIONS[lang][:SEATS] if work["round"] == 1 else OPINIONS[lang][SEATS:]
    if not is_hosts(work):
        return said[work["speakingOrder"] % SEATS]
    agreed, disputed, unanswered, conclusion = SUMMING_UP[lang]
    if "checkpoint" not in work["allowedDecisions"]:
        headings = re.findall(r"`(## [^`]+)`", prompt)  # the first round's, the last's, and the conclusion's
        rounds = [headings[0].replace("1", str(number + 1)) for number in range(work["round"])]
        parts = [f"# {work['topic']}", *(f"{each}\n\n{agreed}" for each in rounds), headings[-1], conclusion]
        artifact = {"artifactType": "markdown", "title": conclusion, "content": "\n\n".join(parts)}
        artifact |= {"baseVersion": 0, "final": True}
        return json.dumps({"action": "finish", "summary": conclusion, "artifact": artifact})
    members = [member for member, role in work["roles"].items() if not role.get("isHost")]
    is_first = work["round"] == 1
    checkpoint = {
        "action": "checkpoint",
        "memberPositions": [
            {"memberId": member, "position": re.split(r"(?<=\.) |(?<=。)", words)[0]}
            for member, words in zip(members, said, strict=False)
        ],
        "agreements": [agreed if is_first else conclusion],
        "disagreements": [disputed] * is_first,
        "openQuestions": [unanswered] * is_first,
        "nextFocus": "",
        "recommendation": "continue" if is_first else "finish",
    }
    return json.dumps(checkpoint)

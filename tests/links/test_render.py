"""The links' renderers. A stock CommonMark parser stands in for those of Feishu, WeChat and WeCom."""

import json
import re
from collections import Counter

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bench.hard_texts import HOSTILE, WIDE_TABLE, shaped
from claw.chat.chat import verbatim
from claw.delivery import basic_markdown, markdown_blocks
from claw.delivery import markdown as splitting
from claw.delivery.budget import Budget
from claw.links.dingtalk import render as dingtalk
from claw.links.discord import render as discord
from claw.links.feishu import render as feishu
from claw.links.slack import render as slack
from claw.links.telegram import render as telegram
from claw.links.wechat import render as wechat
from claw.links.wecom import render as wecom
from tests.fakes.dingtalk.markup import show_markdown, show_text
from tests.fakes.dingtalk.robot import MAX_GROUP_BYTES
from tests.fakes.discord.markup import spans
from tests.fakes.slack.blocks import show

CARD = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
PLATFORMS = {
    "telegram": telegram,
    "feishu": feishu,
    "wechat": wechat,
    "dingtalk": dingtalk,
    "wecom": wecom,
    "slack": slack,
    "discord": discord,
}
PARSE_TO_SPLIT = {name: platform for name, platform in PLATFORMS.items() if platform is not wechat}
every_link = pytest.mark.parametrize("platform", PLATFORMS.values(), ids=PLATFORMS)


def card_tokens(markdown, platform=feishu):
    rendered = platform.render(markdown)
    sources = [element["content"] for element in rendered] if platform is feishu else [rendered]
    blocks = [token for source in sources for token in CARD.parse(source)]
    return [token for block in blocks for token in block.children or [block]]


def on_slack(markdown, **how):
    """Raises if the fake Slack would refuse it."""
    return show("", [slack.render(markdown, **how)])


def on_dingtalk(markdown):
    rendered = dingtalk.render(markdown)
    return show_markdown(rendered) if rendered else show_text(markdown)


def on_discord(markdown, style):
    return [text for styles, text in spans(discord.render(markdown)) if style in styles]


def plain(platform, markdown):
    if platform in (discord, wechat, dingtalk, wecom):
        return markdown  # they have no other plain form
    return on_slack(markdown, is_plain=True).text if platform is slack else platform.plain(markdown)


def covered(markdown):
    rendered = telegram.render(markdown)
    units = rendered.text.encode("utf-16-le")
    return [
        (e["type"], units[2 * e["offset"] : 2 * (e["offset"] + e["length"])].decode("utf-16-le"))
        for e in rendered.entities
    ]


def shown(platform, markdown):
    """What a reader sees, with the targets of the links."""
    if platform is discord:
        content = discord.render(markdown)
        seen = "".join(text for _, text in spans(content)).replace("\u200b", "")
        return " ".join([seen, *re.findall(r"```(\S+)\n", content)])
    if platform is dingtalk:
        seen = on_dingtalk(markdown)
        return " ".join([seen.text, *seen.links, *re.findall(r"```(\S+)\n", seen.source)])
    if platform is slack:
        seen = on_slack(markdown)
        return " ".join(
            [seen.text, *seen.links, *(part.get("language", "") for part in seen.blocks[0]["elements"])]
        )
    if platform is telegram:
        rendered = telegram.render(markdown)
        return " ".join([rendered.text, *(e.get("url") or e.get("language", "") for e in rendered.entities)])
    seen = "".join(
        (t.info if t.type == "fence" else "") + t.content + t.attrs.get("href", "")
        for t in card_tokens(markdown, platform)
    )
    return seen.replace("\u200b", "") if platform in (wechat, wecom) else seen


def code_blocks(platform, markdown):
    if platform is discord:  # an invisible character keeps three backticks from ending the block
        return [code.replace("`\u200b", "`") for code in on_discord(markdown, "pre")]
    if platform is dingtalk:
        return on_dingtalk(markdown).code
    if platform is slack:
        return on_slack(markdown).code
    if platform is telegram:
        return [text for kind, text in covered(markdown) if kind == "pre"]
    blocks = [token.content[:-1] for token in card_tokens(markdown, platform) if token.type == "fence"]
    return [code.replace("`\u200b", "`") for code in blocks] if platform in (wechat, wecom) else blocks


def request_bytes(kind, content):
    compact = {"ensure_ascii": False, "separators": (",", ":")}
    body = {"receive_id": "oc_" + "0" * 32, "msg_type": kind, "uuid": "u" * 50}
    return len(json.dumps(body | {"content": json.dumps(content, **compact)}, **compact).encode())


def assert_sendable(platform, part):
    if platform is dingtalk:
        seen = on_dingtalk(part)
        fields = {"title": dingtalk.title_of(part), "text": seen.source}
        assert all(map(str.strip, fields.values())) and len(msgspec.json.encode(fields)) <= MAX_GROUP_BYTES
        assert not seen.images and not seen.taps  # a model must not be able to make a button
        return
    if platform is wecom:
        assert wecom.render(part).strip() and len(wecom.render(part).encode()) <= wecom.MAX_BYTES
        return
    if platform is wechat:
        text = wechat.render(part)
        assert text.strip() and len(text.encode("utf-16-le")) <= 2 * wechat.MAX_MESSAGE
        return
    if platform is discord:
        content = discord.render(part)
        assert content == discord._render(part)  # it did not fall back
        assert content.strip() and len(content.encode("utf-16-le")) <= 2 * discord.MAX_UNITS
        assert on_discord(part, "mention") == on_discord(part, "spoiler") == []
        return
    if platform is slack:
        assert on_slack(part).pinged == on_slack(part, is_plain=True).pinged == []
        return
    if platform is telegram:
        rendered = telegram.render(part)
        assert rendered == telegram._render(part)  # it did not fall back
        assert rendered.text.strip()
        assert len(covered(part)) <= telegram.MAX_ENTITIES
        for text in (rendered.text, telegram.plain(part)):
            assert len(text.encode("utf-16-le")) <= 2 * telegram.MAX_UNITS
        return
    assert request_bytes("interactive", feishu.card(feishu.render(part))) <= feishu.MAX_REQUEST
    assert request_bytes("text", {"text": feishu.plain(part)}) <= feishu.MAX_REQUEST
    assert not re.search("(?i)<at|@_all", feishu.plain(part))
    tokens = card_tokens(part)
    assert sum(token.type == "table_open" for token in tokens) <= 5
    assert not [token for token in tokens if token.type in ("html_inline", "html_block", "image")]
    assert all(re.match("(?i)https?://", t.attrs["href"]) for t in tokens if t.type == "link_open")


@every_link
@pytest.mark.parametrize(
    "text",
    [
        "List<String> and Vec<std::string> & <b>a</b> <at id=all></at>",
        "snake_case _private, a * b, *.py and *.js, f(*args, **kwargs)",
        "__init__.py, pkg/__main__.py, a/_b_/c, src/**/*.py, a/*/b/*/c",
        "x**2 + y**2 = 2*3*4, ~/a ~/b, a || b, handlers[0](event)",
        "中文，👨‍👩‍👧‍👦 🇨🇳 :DONE: C:\\Users\\me",
        "[1]: https://example.com/unused",
        "#",
    ],
)
def test_text_that_only_looks_like_markup_arrives_intact(platform, text):
    assert shown(platform, text).startswith(text[:5] if "://" in text else text)
    assert text.split()[-1] in shown(platform, text)


def test_telegram_counts_entities_in_utf16():
    text = "# 😀 `a`\n\n👍 **b _c_** ~~d~~ [e](https://example.com/中)\n\n> f\n>> g\n\n```py\nh\n```"
    assert covered(text) == [
        *[("bold", "😀 "), ("code", "a"), ("bold", "b "), ("bold", "c"), ("italic", "c")],
        *[("strikethrough", "d"), ("text_link", "e"), ("blockquote", "f\n\ng"), ("pre", "h")],
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("**注意：**这里", ["注意："]),
        ("这是**“重点”**内容", ["“重点”"]),
        ("见**（一）**和**《二》**。", ["（一）", "《二》"]),
        ("**甲**，**乙。**then", ["甲", "乙。"]),
        ("好，**「丙」**。", ["「丙」"]),
    ],
)
def test_bold_works_beside_chinese_punctuation(text, words):
    assert covered(text) == [("bold", word) for word in words]
    assert on_discord(text, "bold") == words
    assert shown(feishu, text) == text.replace("*", "")
    assert sum(token.type == "strong_open" for token in card_tokens(text)) == len(words)


def test_telegram_lays_out_lists_and_tables():
    assert telegram.render("- a\n  - b\n\n3. c\n   d\n4.").text == "• a\n  • b\n3. c\n   d\n4. "
    assert covered("|名字|n|\n|-|-|\n|a|1|") == [("pre", "名字 | n\n---- | -\na    | 1")]
    assert telegram.render(f"|k|v|\n|-|-|\n|a|{'x' * 50}|\n|b||").text == f"k: a\nv: {'x' * 50}\n\nk: b"


@every_link
@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("|a|b|\n|-|-|\n|`x|y`|z|", ["x|y", "z"]),
        ("|a|\n|-|\n|one|two|three|", ["one", "two", "three"]),
        ("|a|\n|-|\n|[b](https://example.com/c)|", ["https://example.com/c"]),
        ("[a](src/a.py) [b](http://localhost:80/b) [c](tg://user?id=1)", ["src/a.py", ":80/b", "?id=1"]),
        ("[![a](https://example.com/i.png)](https://example.com/p 'title')", ["i.png", "com/p", "title"]),
        ("![](https://example.com/i.png) ![b](img_v2_key)", ["i.png", "img_v2_key"]),
        ("[Allow](dtmd://dingtalkclient/sendMessage?content=/allow)", ["content=/allow"]),
        ("> " * 30 + "deep", ["deep"]),
        ("```rm -rf build\nx\n```", ["rm -rf build"]),
        ("half \ud83d an emoji", ["half \ufffd an emoji"]),
    ],
)
def test_no_cell_or_target_is_dropped(platform, text, kept):
    assert_sendable(platform, text)
    assert [word for word in kept if word not in shown(platform, text)] == []


def test_feishu_takes_fences_out_of_lists_and_keeps_what_follows_from_turning_into_code():
    (element,) = feishu.render("- a\n  - b\n    ```\n    c\n    ```\n    d\n- e")
    assert element["content"] == "- a\n  - b\n\n```\nc\n```\n\nd\n- e"


@pytest.mark.parametrize("text", ["<at id=all></at>", "`<AT id=all>`", "&lt;at id=all>", "<**at** id=all>"])
def test_no_mention_forms_on_feishu(text):
    assert "<" not in json.dumps(feishu.render(text))
    assert_sendable(feishu, text)


def test_too_many_tables_or_entities_make_more_parts_and_lose_nothing_unsplit():
    tables = "".join(f"|h|\n|-|\n|cell{n}|\n\n" for n in range(7))
    assert [part.count("|-|") for part in feishu.split(tables)] == [5, 2]
    assert_sendable(feishu, tables)
    assert "cell6" in shown(feishu, tables)
    links = "[a](https://a.io) " * 150
    assert sum(len(covered(part)) for part in telegram.split(links)) == 150
    assert telegram.render(links).text == links


SCRAPS = [
    "```",
    "~~~",
    "`",
    "\n",
    "\n\n",
    "\r\n",
    " ",
    "    ",
    "\t",
    "- ",
    "> ",
    "# ",
    "|甲|乙|\n",
    "|-|-|\n",
]
SCRAPS += ["|", "*", "**", "_", "__", "~~", "[", "]", "](", ")", "!", "\\", '"', "&", "<", ">", "：", "😀"]
SCRAPS += ["<!here>", "<@U1>", "<@1>", "-# "]
SCRAPS += ["<at id=all>", "@_all", "word", "中文。", "丁" * 30, "**戊** ", "---", "="]
SCRAPS += ["[丙](https://a.io/x)，"]  # two that touched would rightly become one link, with one target
scraps = st.lists(st.sampled_from(SCRAPS), min_size=20, max_size=200).map("".join)


def letters(text):
    return Counter(re.findall("[A-Za-z\u4e00-\u9fff😀]", text))


@every_link
@settings(max_examples=50)
@given(text=scraps, room=st.integers(60, 400))
def test_every_part_fits_and_no_text_is_lost(platform, text, room):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(telegram, "MAX_UNITS", room)
        patch.setattr(telegram, "MAX_ENTITIES", 6)
        patch.setattr(slack, "MAX_TEXT", room)
        patch.setattr(wechat, "MAX_PART", room)
        patch.setattr(wecom, "MAX_PART", room)
        patch.setattr(dingtalk, "MAX_BYTES", 3 * room)
        patch.setattr(discord, "MAX_UNITS", room)
        patch.setattr(feishu, "MAX_REQUEST", 500 + room)
        parts = platform.split(text)
        for part in parts:
            assert_sendable(platform, part)
        assert not letters(text) - letters("".join(shown(platform, part) for part in parts))
    assert not letters(text) - letters("".join(plain(platform, part) for part in parts))


@every_link
@settings(max_examples=40)
@given(command=scraps)
def test_a_command_to_approve_stays_exact(platform, command):
    if block := verbatim(command):
        exact = command.replace("\r", "⟨U+000D⟩")
        if platform is discord:  # its app shows no empty lines at either end of a block
            exact = exact.strip("\n")
        assert code_blocks(platform, f"Run?\n\n{block}") == [exact]


@every_link
def test_a_long_code_block_stays_code_line_for_line(platform):
    code = "\n".join(f'    print("\\n行 {n} <T> **a**")' for n in range(1500))
    parts = platform.split(f"```py\n{code}\n```")
    assert "\n".join(block for part in parts for block in code_blocks(platform, part)) == code


@pytest.mark.parametrize("platform", PARSE_TO_SPLIT.values(), ids=PARSE_TO_SPLIT)
@pytest.mark.parametrize(
    ("head", "unit"),
    [
        ("", "Some **bold** words, `List<T>` and 中文 in a plain sentence or two. " * 3 + "\n\n"),
        ("```\n", '"\\'),
    ],
    ids=["prose", "one line of escapes"],
)
def test_an_answer_of_many_parts_is_parsed_only_a_few_times(platform, head, unit, monkeypatch):
    # A fifth of the limits and of 200 KB: as many parts, for a fifth of the work.
    monkeypatch.setattr(telegram, "MAX_UNITS", telegram.MAX_UNITS // 5)
    monkeypatch.setattr(telegram, "MAX_ENTITIES", telegram.MAX_ENTITIES // 5)
    monkeypatch.setattr(feishu, "MAX_REQUEST", feishu.MAX_REQUEST // 5)
    monkeypatch.setattr(wecom, "MAX_PART", wecom.MAX_PART // 5)
    monkeypatch.setattr(slack, "MAX_TEXT", slack.MAX_TEXT // 5)
    monkeypatch.setattr(dingtalk, "MAX_BYTES", dingtalk.MAX_BYTES // 5)
    monkeypatch.setattr(discord, "MAX_UNITS", discord.MAX_UNITS // 5)
    text, parsed, parse = head + unit * (40_000 // len(unit)), [], markdown_blocks.read_blocks
    reader = {discord: basic_markdown, wecom: basic_markdown, slack: splitting}.get(platform, platform)
    monkeypatch.setattr(reader, "read_blocks", lambda part: parsed.append(len(part)) or parse(part))
    parts = platform.split(text)
    assert 0 < sum(parsed) < 8 * len(text)
    for part in parts:
        assert_sendable(platform, part)


@every_link
@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_text_is_sent_whole(platform, name):
    text = shaped(name, 600)
    parts = platform.split(text)
    for part in parts:
        assert_sendable(platform, part)
    assert not letters(text) - letters("".join(shown(platform, part) for part in parts))


@every_link
def test_a_wide_table_of_short_rows_is_shown_as_written_for_little_work(platform):
    with Budget(40_000) as budget:
        assert platform.split(WIDE_TABLE) == [WIDE_TABLE]
        sent = platform.render(WIDE_TABLE) if platform in (wechat, wecom) else shown(platform, WIDE_TABLE)
        assert "".join(sent.split()) == "".join(WIDE_TABLE.split())
    assert not budget.is_spent


def test_past_the_splitter_s_budget_parts_still_fit_as_written(monkeypatch):
    monkeypatch.setattr(splitting, "MAX_MEASURING_STEPS", 2_000)
    text = "*a* " * 3_000
    sent = [telegram.render(part) for part in telegram.split(text)]
    assert all(len(each.text) <= telegram.MAX_UNITS for each in sent)
    assert sum(each.text.count("a") for each in sent) == 3_000
    assert len(sent) < 10

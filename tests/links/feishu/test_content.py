import json

import pytest

from claw.links.feishu.content import MAX_CONTENT, MAX_ELEMENTS, MAX_LISTED_FILES, read_card, read_content

NAMES = {"@_user_1": "", "ou_bot": "", "@_user_10": "@李雷"}


def read(kind, content):
    return read_content(kind, json.dumps(content), "om_1", NAMES)


def test_mentions_become_names_and_ours_goes():
    assert read("text", {"text": "@_user_1 问 @_user_10 和 @_all"}).text == "问 @李雷 和 @all"


@pytest.mark.parametrize("locale", [None, "zh_cn"])
def test_a_post_keeps_its_links_code_and_images(locale):
    rows = [
        [{"tag": "at", "user_id": "@_user_1", "user_name": "Claw"}, {"tag": "text", "text": "看"}],
        [{"tag": "a", "text": "this", "href": "https://example.org"}, {"tag": "emotion", "emoji_type": "OK"}],
        [{"tag": "code_block", "language": "GO", "text": "```\n"}],
        [{"tag": "hr"}],
        [{"tag": "img", "image_key": "img/1"}],
    ]
    post = {"title": "Bug", "content": rows}
    content = read("post", {locale: post} if locale else post)
    assert content.text == "Bug\n看\n[this](https://example.org)[OK]\n````go\n```\n````\n---"
    assert [file.handle for file in content.attachments] == ["om_1/resources/img%2F1?type=image"]


def test_the_newer_form_of_a_post_wins_and_loses_no_image():
    older = [[{"tag": "text", "text": "old"}, {"tag": "img", "image_key": "img_1"}]]
    newer = [[{"tag": "md", "text": '<at user_id="ou_bot">Claw</at> **new**'}]]
    content = read("post", {"content": older, "content_v2": newer})
    assert (content.text, len(content.attachments)) == ("**new**", 1)


@pytest.mark.parametrize(
    ("kind", "content"),
    [("sticker", {"file_key": "f"}), ("image", {}), ("text", []), ("post", {"content": 3})],
)
def test_what_is_unknown_or_broken_is_unreadable(kind, content):
    assert read(kind, content) is None


SEE, PICTURE = {"tag": "text", "text": "see"}, {"tag": "img", "image_key": "img_1"}
FILES = [{"file_key": "file_1", "file_name": "a.txt", "is_folder": False}]


@pytest.mark.parametrize(
    ("post", "text", "keys"),
    [
        ({"title": "", "content": [[SEE]], "files": FILES}, "see", ["file_1"]),
        ({"title": None, "content": [], "files": FILES}, "", ["file_1"]),
        ({"files": FILES}, "", ["file_1"]),
        ({"files": FILES, "zh_cn": {"content": [[SEE]]}}, "see", ["file_1"]),
        ({"en_us": {"content": [[SEE]], "files": FILES}}, "see", ["file_1"]),
        ({"content": [[SEE, {"tag": "file", **FILES[0]}]], "files": FILES}, "see", ["file_1"]),
        ({"content": [SEE, PICTURE, SEE]}, "seesee", ["img_1"]),
        ({"content": [SEE, [SEE], [], SEE]}, "see\nsee\n\nsee", []),
        ({"content": [SEE, {"tag": "code_block", "text": "ls"}, SEE]}, "see\n```\nls\n```\nsee", []),
        ({"content": [[SEE | {"href": None, "style": None}]], "content_v2": None}, "see", []),
        ({"content_v2": [[{"tag": "md", "text": "![a](img_1)"}]]}, "![a](img_1)", ["img_1"]),
        ({"content": [[SEE, {"tag": "poll"}]]}, "see[poll, which claw cannot read]", []),
    ],
)
def test_every_shape_of_a_post_keeps_all_that_it_holds(post, text, keys):
    content = read("post", post)
    assert content.text == text
    assert [file.handle.split("/")[-1].partition("?")[0] for file in content.attachments] == keys


def styled(text, *style):
    return {"tag": "text", "text": text, "style": style}


@pytest.mark.parametrize(
    ("row", "text"),
    [
        ([styled("drop "), styled("main ", "lineThrough"), styled("old", "bold")], "drop ~~main~~ **old**"),
        ([styled("a", "italic"), styled(" ", "bold"), styled("b", "underline")], "*a* <u>b</u>"),
        ([styled("__init", "code"), styled("__.py", "code")], "`__init__.py`"),
        ([styled("echo `ls`", "codeInline", "bold")], "**`` echo `ls` ``**"),
        ([{"tag": "code", "text": "a || b"}, styled(" *as typed*", "sparkly")], "`a || b` *as typed*"),
        ([{"tag": "a", "text": "x", "href": "https://x.test", "style": ["bold"]}], "**[x](https://x.test)**"),
        ([{"tag": "a", "text": "main.py", "href": "http://main.py"}], "main.py"),
        ([styled("/tmp/x is "), styled("not", "bold"), styled(" empty")], "/tmp/x is **not** empty"),
        ([styled("- "), styled("one", "bold")], "- **one**"),
        ([{"tag": "md", "text": "> said\n1. `a`"}], "> said\n1. `a`"),
        ([{"tag": "md", "text": "`/stop` hangs"}], "`/stop` hangs"),
    ],
)
def test_styles_become_markdown_around_the_words_as_typed(row, text):
    assert read("post", {"content": [row]}).text == text


@pytest.mark.parametrize(
    "row",
    [
        [styled("/pair AB-CD", "bold", "underline")],
        [styled("/pair "), styled("AB-CD", "code")],
        [{"tag": "at", "user_id": "@_user_1", "style": ["bold"]}, styled(" /pair AB-CD", "italic")],
        [{"tag": "md", "text": "**/pair AB-CD**"}],
        [{"tag": "md", "text": '<at user_id="ou_bot">Claw</at> `/pair AB-CD`'}],
    ],
)
def test_a_command_loses_the_styles_of_its_own_line_only(row):
    assert read("post", {"content": [[], row, [styled("more", "bold")]]}).text == "/pair AB-CD\n**more**"


def test_a_video_in_a_post_is_a_file_and_not_its_cover():
    [video] = read("post", {"content": [[{"tag": "media", "file_key": "f", "image_key": "i"}]]}).attachments
    assert (video.name, video.handle) == ("video.mp4", "om_1/resources/f?type=file")


def test_a_card_keeps_its_links_and_names_its_pictures():
    card = {"elements": [[{"tag": "a", "text": "log", "href": "https://ci.test/1"}, PICTURE]]}
    assert (
        read_card(json.dumps(card)).text
        == "[log](https://ci.test/1)\n[a card's picture, which claw cannot read]"
    )


def test_a_pasted_log_of_thousands_of_lines_is_read():
    assert read("post", {"content": [[SEE]] * 4000}).text.count("see") == 4000


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("post", {}),
        ("post", {"something": [SEE]}),
        ("text", {"words": "hi"}),
        ("post", {"content": [[]] * MAX_ELEMENTS, "title": "long"}),
        ("post", {"files": FILES * (MAX_LISTED_FILES + 1)}),
        ("text", {"text": "a" * MAX_CONTENT}),
    ],
    ids=["empty", "unknown post", "unknown text", "elements", "files", "characters"],
)
def test_what_would_arrive_empty_or_cost_too_much_is_unreadable(kind, content):
    assert read(kind, content) is None


def test_a_card_gives_its_texts_in_order_without_its_buttons():
    body = [[SEE, {"tag": "button", "text": "Allow"}], {"tag": "markdown", "content": "more"}]
    card = {"config": {"summary": {"content": "no"}}, "title": "T", "elements": body}
    assert read_card(json.dumps(card)).text == "T\nsee\nmore"
    assert read_card(json.dumps([[]] * MAX_ELEMENTS)) is None

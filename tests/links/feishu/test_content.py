import json

import pytest

from claw.links.feishu.content import read_content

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

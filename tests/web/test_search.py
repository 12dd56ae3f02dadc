import pytest

from claw.store.web_chats import Entry, ShownFile
from claw.web import search
from claw.web.search import Query


@pytest.mark.parametrize(
    ("typed", "text", "excerpt"),
    [
        ("登录", "修复登录页", ("修复", "登录", "页")),
        ("ｎｐｍ　TEST", "Run NPM test，好吗", ("Run ", "NPM", " test，好吗")),
        ("a.*b (", "so a.*b (x)", ("so ", "a.*b", " (x)")),
        ("a.*b", "a and b", None),
        ("one two", "only one", None),
        ("x", f"{'a' * 99}x{'b' * 999}", (f"…{'a' * 24}", "x", f"{'b' * 110}…")),
    ],
)
def test_every_word_must_occur_as_it_was_typed_in_any_case_or_width(typed, text, excerpt):
    assert Query(typed).excerpt(text) == excerpt


@pytest.mark.parametrize("seconds", [0, 1000])
async def test_going_on_finds_each_message_once_however_the_search_is_cut(store, monkeypatch, seconds):
    monkeypatch.setattr(search, "SEARCH_FOR", seconds)
    chat, wanted = store.web_chats.create(), []
    for number in range(500):
        files = (ShownFile("id", "needle.txt", 1),) * (number == 1)
        text = "hay " * (100_000 if number == 250 else 1) + "needle" * (number % 4 == 0)
        entry = store.web_chats.add(Entry(chat=chat, role="bot", time=0, text=text, files=files))
        wanted += [entry.seq] * (number % 4 == 0 or number == 1)
    found, before = [], 2**60
    while before:
        page = await Query("needle").in_messages(store.web_chats, before)
        assert len(page.messages) <= search.MAX_HITS
        found, before = found + [hit.seq for hit in page.messages], page.next
    assert found == wanted[::-1]

import pytest
import trio
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.hard_texts import HOSTILE, shaped
from claw.core.outbound import Question, Text
from claw.delivery.budget import Budget
from claw.delivery.markdown import code_block
from claw.delivery.markdown_links import shorten_file_links
from claw.delivery.markdown_parser import MAX_STEPS
from claw.delivery.offload import IN_PLACE_CHARACTERS
from claw.delivery.outbox import Outbox
from claw.store.unsent import Kind
from tests.delivery.test_durable import ALICE, explain, store  # noqa: F401
from tests.fakes.world import FakeLink

LINK = "[slugify.py](/home/me/proj/slugify.py:154)"


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        (LINK, "`slugify.py:154`"),
        ("[slugify.py:154](/home/me/slugify.py:154)", "`slugify.py:154`"),
        ("[slugify.py:154](/home/me/slugify.py)", "`slugify.py:154`"),
        ("[slugify.py:154-160](/home/me/slugify.py:154)", "`slugify.py:154-160`"),
        ("[slugify.py (line 154)](/home/me/slugify.py:154)", "`slugify.py:154`"),
        ("[slugify.py](/home/me/slugify.py#L154)", "`slugify.py:154`"),
        ("[slugify.py](/home/me/slugify.py#L154C7)", "`slugify.py:154`"),
        ("[slugify.py](/home/me/slugify.py#L154-L160)", "`slugify.py:154-160`"),
        ("[slugify.py](/home/me/slugify.py:154:7)", "`slugify.py:154`"),
        ("[slugify.py](file:///home/me/slugify.py#L154)", "`slugify.py:154`"),
        ("[slugify.py](vscode://file/home/me/slugify.py:154:7)", "`slugify.py:154`"),
        ("[slugify.py](slugify.py:154)", "`slugify.py:154`"),
        ("[slugify.py](../src/slugify.py)", "`slugify.py`"),
        ("[slugify.py](~/slugify.py)", "`slugify.py`"),
        (r"[slugify.py](C:\proj\_old\slugify.py:154)", "`slugify.py:154`"),
        ("[/home/me/slugify.py](/home/me/slugify.py:154)", "`slugify.py:154`"),
        ("[web/\\_\\_init\\_\\_.py](/p/web/__init__.py:1)", "`web/__init__.py:1`"),
        ("[my notes.md](</home/me/my proj/my notes.md:3>)", "`my notes.md:3`"),
        ("[a.py](/home/me/my proj/a.py:3)", "`a.py:3`"),
        ("[说明 1.md](/home/%E8%AF%B4%E6%98%8E%201.md)", "`说明 1.md`"),
        ("[`slugify.py`](/home/me/slugify.py:154)", "`slugify.py:154`"),
        ("[[id].tsx](/app/(shop)/[id].tsx:9)", "`[id].tsx:9`"),
        ("[Makefile](Makefile:12)", "`Makefile:12`"),
        ("[src/](/home/me/src/)", "`src/`"),
        ("![](/tmp/chart.png)", "`chart.png`"),
        ("![Sales by month](out/chart.png)", "Sales by month (`chart.png`)"),
        ("[the **new** helper](/home/me/slugify.py:154)", "the **new** helper (`slugify.py:154`)"),
        ("[`slugify()`](src/slugify.py#L154)", "`slugify()` (`slugify.py:154`)"),
        ('[a.py](/p/a.py "the entry point")', '`a.py` "the entry point"'),
        ("[x](/p/a%60%0A%7Cb.py)", "x (`a   b.py`)"),
        (f"见{LINK}。", "见`slugify.py:154`。"),
        (f"`a`{LINK}{LINK}`b`", "`a` `slugify.py:154` `slugify.py:154` `b`"),
        (f"it`s in {LINK}", "it`s in ``slugify.py:154``"),
        ("[![logo](logo.png)](https://example.com)", "[logo (`logo.png`)](https://example.com)"),
    ],
)
@pytest.mark.parametrize("around", ["{}", "# See {}\n", "- a\n    - {}.", "> a\n> {}", "|a|\n|-|\n| {} |\n"])
def test_a_link_to_a_file_shows_its_name_and_line(written, shown, around):
    assert shorten_file_links(around.format(written)) == around.format(shown)
    assert shorten_file_links(around.format(shown)) == around.format(shown)


@pytest.mark.parametrize(
    "text",
    [
        f"`{LINK}`",
        f"``a ` {LINK}``",
        f"`a\n{LINK}`",
        f"```\n{LINK}\n```",
        f"~~~md\n{LINK}",
        f"- a\n\n  > ```\n  > {LINK}\n  > ```",
        f"a\r\n\r\n    {LINK}",
        f"\\{LINK}",
        "[a.py](https://example.com/a.py#L1) [b](http://localhost:80/b) [c](mailto:a@example.com)",
        "[a](www.example.co.uk) [b](example.com/b.html) [c](//example.test/c.js) [d](localhost:8080)",
        "[a](#usage) [b](tel:12345) [c](page.php?id=1) [d]() [e](/) [f](127.0.0.1:80)",
        "handlers[0](event) calls[name](event.data) f()[1](a/b) [1](see the notes.md)",
        "[a.py](/home/me/a.p",
    ],
)
def test_code_and_other_links_stay_as_written(text):
    assert shorten_file_links(text) == text


def test_no_preview_shows_part_of_a_path():
    text = f"See {LINK} and [b](src/deep/b.py)."
    previews = [shorten_file_links(text[:end], is_growing=True) for end in range(len(text) + 1)]
    assert [each for each in previews if "/" in each] == []
    assert shorten_file_links("call table[0](ev", is_growing=True) == "call table[0](ev"


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from([LINK, *"[]()`\\<>!|/\n ", "```", "a.py", "\n\n"]), max_size=30).map("".join))
def test_a_code_block_is_never_changed_whatever_is_in_it_or_after_it(text):
    block = f"{code_block(text)}\n\n"
    assert shorten_file_links(block + text, is_growing=True).startswith(block)


@pytest.mark.parametrize("shape", [*HOSTILE, LINK, f"{LINK}\n\n", "[a](", "[", "[a](/(", "`` [a](b) ```"])
def test_a_huge_text_stays_within_the_budget_and_keeps_its_end(shape):
    body = shaped(shape, 300_000) if shape in HOSTILE else (shape * (9_000 // len(shape)) + "\n\n") * 100
    with Budget(float(10 * MAX_STEPS)) as budget:
        shown = shorten_file_links(f"{LINK}\n\n{body}the end")
    assert budget.left > 8.5 * MAX_STEPS
    assert shown.startswith("`slugify.py:154`") and shown.endswith("the end")


@pytest.mark.parametrize("padding", ["", " " * IN_PLACE_CHARACTERS], ids=["short", "long"])
async def test_the_outbox_shortens_an_answer_and_no_part_of_a_question(store, padding):  # noqa: F811
    outbox = Outbox("im", link := FakeLink(), store, explain)
    link.split = lambda markdown: [markdown.strip()]
    sent = []

    async def send(_chat, item):
        sent.append(item.markdown)

    link.send = send
    outbox.post(ALICE, Text(LINK + padding))
    outbox.post(ALICE, Text(LINK + padding), Kind.WHOLE)
    outbox.post(ALICE, Question("q", LINK, ()))
    async with trio.open_nursery() as nursery:
        nursery.start_soon(outbox.serve)
        await trio.testing.wait_all_tasks_blocked()
        await outbox.wait_until_flushed()
        nursery.cancel_scope.cancel()
    assert sent == ["`slugify.py:154`", LINK, LINK]
